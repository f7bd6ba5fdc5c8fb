import json
from dataclasses import replace

import numpy as np
import pytest

import eos_tov as et
from eos_tov.api.report import FILES, write_report
from eos_tov.cli.fit_output import format_estimate
from eos_tov.methods.base import MemberStatus
from eos_tov.methods.paper import classify_members
from eos_tov.observations.model import Observations
from eos_tov.results.intervals import compute_interval, estimate_interval_errors


def replace_members(result, **changes):
    return replace(result, all_members=replace(result.all_members, **changes))


def test_every_figure_is_the_exact_solvers(example_fit):
    members = example_fit.members
    for i in range(3):
        family = et.solve_family(example_fit.eos[i])
        assert members.max_mass[i] == pytest.approx(family.max_mass, rel=4e-6)
        assert members.radius_1p4[i] == pytest.approx(family.at_mass(1.4).radius, rel=4e-6)
        for column in (0, 30, 65):
            star = family.at_mass(example_fit.mass[column])
            assert members.radius[i, column] == pytest.approx(star.radius, abs=1e-3)


def test_the_report_reads_back(example_fit, tmp_path):
    write_report(example_fit, tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == sorted(FILES)
    summary = example_fit.summary()
    assert et.load_result(tmp_path / "result.h5").summary() == summary
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    band = np.genfromtxt(tmp_path / "radius_band.csv", delimiter=",", names=True)
    (row,) = band[np.isclose(band["mass_msun"], 1.4)]
    assert row["radius_km_upper95"] == pytest.approx(summary["radius_1p4_km"]["upper"], abs=1e-3)
    with pytest.raises(et.InputError, match="force=True"):
        write_report(example_fit, tmp_path)


def test_the_data_frame_has_every_sample_and_survives_the_file(example_fit, tmp_path):
    example_fit.save(tmp_path / "r.h5")
    frame = et.load_result(tmp_path / "r.h5").to_dataframe()
    assert len(frame) == 200 and frame.equals(example_fit.to_dataframe())
    assert frame["max_mass_msun"].median() == pytest.approx(
        example_fit.summary()["max_mass_msun"]["median"]
    )
    eos = et.get_prior("smooth").build_eos(frame.filter(like="latent_").to_numpy())
    np.testing.assert_allclose(eos.pressure(0.16), frame["saturation_pressure"])
    expected = et.log_likelihood(eos, example_fit.observations, per_term=True)
    for name, values in expected.items():
        np.testing.assert_allclose(frame[f"log_likelihood[{name}]"], values, atol=0.05)


def test_the_monte_carlo_error_of_a_quantile_predicts_its_scatter():
    runs = np.random.default_rng(0).gamma(3, size=(300, 2000))
    for level in ("median", "lower", "upper"):
        scatter = np.std([compute_interval(x)[level] for x in runs])
        stated = np.mean([estimate_interval_errors(x, 2000)[level] for x in runs])
        assert stated == pytest.approx(scatter, rel=0.15)


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [(11.6742, 0.011, "11.67"), (12.553, 0.04, "12.6"), (494.6, 9, "490"), (0.034, 0.5, "0.03")],
)
def test_only_supported_digits_are_printed(value, error, expected):
    assert format_estimate(value, error) == expected


def test_unconverged_members_are_counted_and_left_out(example_fit):
    bad = np.arange(200) < 20
    corrupted = replace_members(
        example_fit,
        status=np.where(bad, MemberStatus.STUCK, MemberStatus.CONVERGED),
        quantities=example_fit.members.quantities
        | {"radius_1p4": np.where(bad, 99, example_fit.members.radius_1p4)},
    ).summary()
    assert corrupted["radius_1p4_km"]["upper"] < 14
    assert "20 of 200 members did not converge" in corrupted["warnings"][0]


def test_a_failed_fit_has_no_figures_and_leaves_no_old_bands(example_fit, tmp_path):
    failed = replace_members(example_fit, status=np.arange(200) % 2)
    assert (failed.summary()["status"], failed.summary()["radius_1p4_km"]) == (
        "not_converged",
        None,
    )
    write_report(example_fit, tmp_path)
    write_report(failed, tmp_path, force=True)
    assert not list(tmp_path.glob("*.csv"))


def test_each_way_of_not_converging_is_told_apart():
    final = np.array([9, 9, 9, 9, 400, 9, 9.0])
    late, exact = final + np.eye(7)[3] * 5, final + np.eye(7)[5] * 16
    assert classify_members(exact, final, late).tolist() == [0, 0, 0, 1, 2, 0, 0]


def test_names_in_the_figure_stay_text(example_fit, tmp_path):
    rows = example_fit.observations.rows
    rows = (rows[0]._replace(name=r"$\bad{$"), rows[1]._replace(name="_hidden"), *rows[2:])
    figure = et.plot_fit(replace(example_fit, observations=Observations(rows)))
    figure.savefig(tmp_path / "fit.png")
    labels = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert labels == [row.name for row in rows]
