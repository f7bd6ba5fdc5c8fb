from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from eos_tov.plots.curves import build_member_curves, tabulate_pressure_by_energy
from eos_tov.results.bands import compute_band, write_radius_band


@pytest.mark.parametrize("rule", ["weibull", "linear"])
def test_a_band_has_the_quantiles_of_numpy(rule):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 20))
    values[rng.uniform(size=values.shape) < np.linspace(0, 1, 20)] = np.nan
    band = compute_band(np.arange(20), values, [68, 99.5], rule)
    fraction = np.isfinite(values).mean(axis=0)
    assert band.x.tolist() == np.flatnonzero(fraction >= 0.05).tolist()
    levels = [0.5, 0.16, 0.84, 0.0025, 0.9975]
    expected = np.nanquantile(values[:, band.x], levels, axis=0, method=rule)
    assert np.vstack([band.median, *band.intervals.values()]) == pytest.approx(expected)
    assert band.fraction == pytest.approx(fraction[band.x])


def test_another_level_appends_columns(posterior, tmp_path):
    write_radius_band(posterior, tmp_path / "a.csv")
    other = replace(posterior, settings=replace(posterior.settings, interval=90.0))
    write_radius_band(other, tmp_path / "b.csv")
    default, extended = (pd.read_csv(tmp_path / name) for name in ("a.csv", "b.csv"))
    assert extended.iloc[:, :-4].equals(default) and default.columns[-1] == "share_of_members"
    expected = np.quantile(posterior.members.radius[:, 0], [0.05, 0.95])  # by the rule of format 2
    assert extended.loc[0, ["radius_km_lower90", "radius_km_upper90"]].tolist() == pytest.approx(
        expected, rel=1e-5
    )


def test_pressure_by_energy_density_follows_the_exact_eos(prior):
    grid, pressure = tabulate_pressure_by_energy(build_member_curves(prior, prior.members))
    exact = prior.eos.matter(np.geomspace(0.16, 1.92, 2000))
    rows = zip(exact.energy_density, exact.pressure, strict=True)
    expected = np.array([np.interp(grid, x, y, np.nan, np.nan) for x, y in rows])
    assert np.isfinite(pressure).mean(axis=0).min() >= 0.98
    levels = [0.025, 0.5, 0.975]
    assert np.nanquantile(pressure, levels, axis=0) == pytest.approx(
        np.nanquantile(expected, levels, axis=0), rel=0.01
    )
