import h5py
import numpy as np
import pytest

import eos_tov as et


@pytest.mark.parametrize("prior", ["smooth", "polytrope", "mixed"])
def test_dataset_matches_the_solver(tmp_path, prior):
    counts = et.build_dataset(tmp_path / "d.h5", 9000, prior=prior, seed=4)
    data = et.load_dataset(tmp_path / "d.h5")
    eos = et.draw_eos(prior, 9000, seed=4)
    stars = et.solve_stars(eos, data.density)
    kept = np.flatnonzero((stars.mass >= (1.9 if prior == "polytrope" else 0)).any(axis=1))
    assert counts == (len(kept), 9000 - len(kept), 0, 0)
    np.testing.assert_array_equal(data.draw, kept)
    np.testing.assert_allclose(data.density[[0, -1]], [0.16, 1.92])
    for name in ("mass", "radius", "tidal_deformability", "status"):
        np.testing.assert_allclose(getattr(data, name), getattr(stars, name)[kept], rtol=1e-7)
    np.testing.assert_array_equal(data.pressure, eos.pressure(data.density)[kept])
    np.testing.assert_allclose(data.parameters["saturation_pressure"], data.pressure[:, 0])
    assert (np.diff(data.mass)[data.stable[:, 1:]] > -1e-3).all()
    assert (data.settings["prior"], data.settings["seed"]) == (prior, 4)


def test_existing_file_is_replaced_only_with_force(tmp_path):
    (tmp_path / "d.h5").write_text("existing")
    with pytest.raises(et.InputError, match="force"):
        et.build_dataset(tmp_path / "d.h5", 10)
    assert (tmp_path / "d.h5").read_text() == "existing"
    assert et.build_dataset(tmp_path / "d.h5", 10, force=True).kept == 10


def test_foreign_and_newer_files_raise(tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    with pytest.raises(et.InputError, match="not an eos-tov dataset"):
        et.load_dataset(tmp_path / "text.h5")
    et.build_dataset(tmp_path / "d.h5", 10)
    with h5py.File(tmp_path / "d.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(et.InputError, match="Upgrade"):
        et.load_dataset(tmp_path / "d.h5")


def test_paper_dataset_flags_each_acausal_star(tmp_path):
    counts = et.build_dataset(tmp_path / "d.h5", 1500, prior="paper", grid_points=128, mass_cut=0)
    data = et.load_dataset(tmp_path / "d.h5")
    np.testing.assert_allclose(data.density[[0, -1]] * 1.66e15, [2e14, 7.4 * 2e14])
    np.testing.assert_allclose(np.bincount(data.parameters["crust"]), 500, rtol=0.15)
    slopes = np.diff(data.pressure) / np.diff(data.energy_density)
    assert not data.causal[:, 1:][np.maximum.accumulate(slopes, axis=1) > 1].any()
    assert data.causal[slopes.max(axis=1) < 0.9].all()
    assert counts.kept_with_acausal_star == (data.stable & ~data.causal).any(axis=1).sum() > 0
    first_slope = np.log(data.pressure[:, 1] / data.pressure[:, 0]) / np.log(7.4) * 127
    np.testing.assert_allclose(data.parameters["gamma"][:, 0], first_slope)


def test_saturation_density_and_mass_cut_can_be_set(tmp_path):
    options = {"prior": "smooth", "saturation_density": 0.15, "crust": "DD2", "mass_cut": 2.3}
    et.build_dataset(tmp_path / "d.h5", 200, **options)
    data = et.load_dataset(tmp_path / "d.h5")
    assert data.density[0] == 0.15 and np.nanmax(data.mass, axis=1).min() >= 2.3
    assert options.items() <= data.settings.items()


def test_dataset_may_be_empty(tmp_path):
    assert et.build_dataset(tmp_path / "d.h5", 50, mass_cut=4.9) == (0, 50, 0, 0)
    assert et.load_dataset(tmp_path / "d.h5").mass.shape == (0, 32)


@pytest.mark.parametrize(
    ("prior", "crust"), [("polytrope", None), ("polytrope", "PS"), ("mixed", None)]
)
def test_the_stored_gamma_is_the_slope_above_saturation(tmp_path, prior, crust):
    et.build_dataset(tmp_path / "d.h5", 40, prior=prior, crust=crust)
    data = et.load_dataset(tmp_path / "d.h5")
    slope = np.log(data.pressure[:, 1] / data.pressure[:, 0]) / np.log(12) * 31
    expected = np.where(data.parameters.get("is_polytrope", True), slope, np.nan)
    np.testing.assert_allclose(data.parameters["gamma"][:, 0], expected)
