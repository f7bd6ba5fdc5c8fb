from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eos_tov as et
from eos_tov.results.intervals import LEVELS, compute_interval


@pytest.mark.parametrize("rule", ["weibull", "linear"])
@pytest.mark.parametrize("level", [68, 99.9])
def test_intervals_are_numpy_quantiles(rule, level):
    values = np.random.default_rng(0).gamma(2, size=300)
    values[::7] = np.nan
    expected = np.nanquantile(values, [0.5, 0.5 - level / 200, 0.5 + level / 200], method=rule)
    assert [*compute_interval(values, rule, level).values()] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("level", "is_supported"), [(68, True), (99.9, False)])
def test_the_summary_follows_and_states_its_level(level, is_supported):
    result = et.load_result(Path(__file__).parents[2] / "stored/result-3.h5")
    summary = replace(result, settings=replace(result.settings, interval=level)).summary()
    bag = result.members.parameters["bag_constant"]
    assert summary["interval"] == level
    assert summary["max_mass_msun"] == compute_interval(result.members.max_mass, level=level)
    assert {x: summary["parameters"]["bag_constant"][x] for x in LEVELS} == compute_interval(
        bag, level=level
    )
    assert any("99.9% interval" in x for x in summary["warnings"]) != is_supported
