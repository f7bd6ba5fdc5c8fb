"""Files that released versions wrote. Never rewrite one: add a file for a new format version."""

from pathlib import Path

import numpy as np
import pytest

import eos_tov as et

STORED = Path(__file__).parent / "stored"


def test_dataset_format_1():
    data = et.load_dataset(STORED / "dataset-1.h5")
    stars = et.solve_stars(et.draw_eos("paper", 6, seed=1)[data.draw], data.density, rtol=1e-7)
    np.testing.assert_allclose(data.radius, stars.radius, rtol=3e-4)
    assert len(data.draw) and set(data.parameters) == {"crust", "gamma", "gamma_fraction"}


def test_result_format_1():
    result = et.load_result(STORED / "result-1.h5")
    radius = et.solve_family(result.eos, rtol=1e-6).at_mass(1.4, twin=0).radius
    assert result.summary()["radius_1p4_km"]["median"] == pytest.approx(np.median(radius), rel=1e-5)
    upper = np.quantile(radius, 0.975)
    assert result.summary()["radius_1p4_km"]["upper"] == pytest.approx(upper, rel=1e-5)
    assert result.observations.rows[0].name == "PSR J0030+0451"


def test_result_format_2():
    result = et.load_result(STORED / "result-2.h5")
    radius = et.solve_family(result.eos, rtol=1e-6).at_mass(1.4, twin=0).radius
    summary = result.summary()
    assert summary["gaussian"]["radius_1p4_km"]["mean"] == pytest.approx(radius.mean(), rel=1e-5)
    assert summary["method"] == "paper" and summary["members"]["acausal"]


@pytest.mark.parametrize(
    ("name", "prior"), [("1", "mixed"), ("2", "paper"), ("2-residual", "mixed")]
)
def test_emulator_formats(tmp_path, name, prior):
    et.load_emulator(STORED / f"emulator-{name}.keras").save(tmp_path / "again.keras")
    emulator, eos = et.load_emulator(tmp_path / "again.keras"), et.draw_eos(prior, 20)
    predicted = emulator.predict(eos.pressure(emulator.density))
    stars = et.solve_stars(eos, emulator.density)
    assert np.median(np.abs(predicted.radius - stars.radius)[stars.mass > 1]) < 0.02
    assert predicted.in_domain.mean() > 0.8 and emulator.record["format_version"] == int(name[0])


def test_result_format_2_with_samples_a_merger_and_theory():
    result = et.load_result(STORED / "result-2-posterior.h5")
    max_mass = et.solve_family(result.eos, rtol=1e-6).max_mass
    assert result.summary()["max_mass_msun"]["median"] == pytest.approx(
        np.median(max_mass), rel=1e-5
    )
    data = result.observations
    assert data.densities and data.mergers and data.pqcd and data.band is not None
    assert np.median(et.log_likelihood(result.eos, data)) > -25


# R1.4 and Mmax as release 0.2.0 reports them: median, lower and upper.
STORED_FIGURES = {
    "1": [11.7718390, 10.8691625, 12.6855194, 2.1769428, 2.0166559, 2.4707355],
    "2": [11.4941237, 11.1634881, 11.9775797, 2.0708295, 1.8569351, 2.2550416],
    "2-network": [11.7249033, 11.6976566, 11.7585400, 2.0479401, 2.0415717, 2.0557914],
    "2-posterior": [12.2160200, 11.3779609, 13.1077150, 2.1912277, 1.9938674, 2.4596413],
}


@pytest.mark.parametrize("name", STORED_FIGURES)
def test_old_results_keep_their_figures_whatever_the_priors_become(name, tmp_path, monkeypatch):
    monkeypatch.setattr("eos_tov.priors.smooth.LOGIT_MEAN", 0.0)
    monkeypatch.setattr("eos_tov.priors.polytrope.SEGMENT_TOPS", np.arange(2.0, 7.0))
    monkeypatch.setattr("eos_tov.eos.crust.CRUSTS", {})
    et.load_result(STORED / f"result-{name}.h5").save(tmp_path / "upgraded.h5")
    result = et.load_result(tmp_path / "upgraded.h5")
    summary, members = result.summary(), result.members
    figures = [*summary["radius_1p4_km"].values(), *summary["max_mass_msun"].values()]
    assert figures == pytest.approx(STORED_FIGURES[name], abs=1e-7)
    np.testing.assert_allclose(result.eos.pressure(result.density), members.pressure, rtol=1e-9)
    np.testing.assert_allclose(et.solve_family(result.eos).max_mass, members.max_mass, rtol=1e-5)
    assert len(result.to_dataframe()) == len(members.max_mass)


def test_result_format_3():
    result = et.load_result(STORED / "result-3.h5")
    summary, frame = result.summary(), result.to_dataframe()
    figures = [*summary["radius_1p4_km"].values(), *summary["max_mass_msun"].values()]
    expected = [11.1922426, 10.5861089, 11.9610909, 2.7738463, 2.1804141, 3.2693305]
    assert figures == pytest.approx(expected, abs=1e-7)
    np.testing.assert_allclose(et.solve_family(result.eos).max_mass, frame["max_mass_msun"], 1e-5)
    assert {"bag_constant", "log_likelihood[PSR J0030+0451]"} < set(frame)


def test_result_format_4():
    result = et.load_result(STORED / "result-4.h5")
    summary, frame = result.summary(), result.to_dataframe()
    figures = [*summary["radius_1p4_km"].values(), *summary["max_mass_msun"].values()]
    expected = [10.3857982, 10.0312051, 10.6621674, 2.3483384, 1.8006205, 2.7493599]
    assert figures == pytest.approx(expected, abs=1e-7) and summary["interval"] == 90
    assert summary["leave_one_out"][1]["information_gain"] == pytest.approx(0.3288574)
    assert [merger.mass_ratio_err for merger in result.observations.mergers] == [0.15, 0.15]
    assert {"merger_population_max_mass", "source_companion_mass_msun[merger 002]"} < set(frame)
