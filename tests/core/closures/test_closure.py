import json

import numpy as np
import pytest
from scipy.stats import kstest

import eos_tov as et
from eos_tov.api.options import plan_fit
from eos_tov.closures.scoring import score_fit
from eos_tov.closures.statistics import compute_statistics
from eos_tov.closures.trials import ClosureSettings, Trial, TrialSeeds, observe_truth, plan_trials
from eos_tov.defaults import METHODS
from eos_tov.observations.mock import MockDesign
from eos_tov.results.intervals import compute_interval

QUICK = {"method": "posterior", "members": 200, "stars": 2, "noise": 0.1, "count": 3}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return et.closure(
        tmp_path_factory.mktemp("closure") / "c.json", truths=["SLy", "smooth"], **QUICK
    )


def test_named_truths_take_turns_with_drawn_ones(report):
    assert [mock["truth"] for mock in report["mocks"]] == ["SLy", "smooth", "SLy"]
    first, drawn, again = (mock["figures"]["max_mass_msun"] for mock in report["mocks"])
    assert first["true"] == again["true"] == pytest.approx(2.049, abs=1e-3) and drawn["true"] >= 1.9
    assert first["median"] != again["median"]


def test_the_statistics_of_bands_whose_worth_is_known():
    medians = np.random.default_rng(0).normal(0.5, 1, 2000)
    figures = [
        {"true": 0, "median": x, "lower": x - 1, "upper": x + 1, "rank": 0.3} for x in medians
    ]
    records = [{"status": "ok", "figures": {"radius_1p4_km": figure}} for figure in figures]
    records += [{"status": "no_fit", "figures": {"radius_1p4_km": {"true": 0}}}] * 2000
    actual = compute_statistics(records)["figures"]["radius_1p4_km"]
    assert actual["coverage_of_fitted"] == pytest.approx({"value": 0.625, "error": 0.011}, rel=0.04)
    assert actual["coverage"]["value"] == actual["coverage_of_fitted"]["value"] / 2
    assert actual["bias"] == pytest.approx({"value": 0.5, "error": 2000**-0.5}, rel=0.1)
    assert actual["half_width"]["value"] == pytest.approx(1) and actual["uniform_ranks_p"] < 1e-9


def build_empty_problem(**options):
    return plan_fit({"method": "posterior", **options}).build_problem(et.Observations(()), 0)


def test_calibration_weights_its_truths_as_the_flat_mass_prior_does():
    settings = ClosureSettings((), 300, MockDesign(4), True)
    truths = np.array([x.truth.segments for x in plan_trials(settings, build_empty_problem())])
    prior = et.solve_sequences(et.draw_eos("smooth", 4000)).max_mass
    expected = np.average(prior, weights=np.maximum(prior - 0.5, 0) ** 4)
    actual = et.solve_sequences(et.EquationOfState(truths)).max_mass.mean()
    assert actual == pytest.approx(expected, abs=0.08) and expected > prior.mean() + 0.3


def test_no_interval_is_scored_that_the_fit_withholds(sly):
    """Most samples of this fit have no star of 1.4 Msun."""
    light = et.Observations(
        [et.Observation(f"s{i:02d}", 1.0 + 0.01 * i, 0.02, 0.02) for i in range(9)]
    )
    result = et.fit(light, method="posterior", mass_prior="uniform-to-mmax", members=200)
    assert (
        result.summary()["radius_1p4_km"] is None and np.isfinite(result.members.radius_1p4).any()
    )
    figures = score_fit(Trial(0, "SLy", sly, TrialSeeds(0, 0, 0)), result)["figures"]
    assert list(figures["radius_1p4_km"]) == ["true"] and "median" in figures["max_mass_msun"]


def test_it_takes_the_options_of_a_fit(tmp_path, messengers):
    options = {**QUICK, "count": 1, "masses": "clustered", "saturation_pressure": (6, 8)}
    plain = et.closure(tmp_path / "a.json", truths="SLy", **options)
    with_theory = et.closure(tmp_path / "b.json", truths="SLy", **options, **messengers[1])
    evidences = [x["mocks"][0]["sampling"]["log_evidence"] for x in (plain, with_theory)]
    assert evidences[1] < evidences[0] - 3 and with_theory["settings"]["pqcd"]


def test_calibration_draws_masses_from_the_fits_prior_with_fixed_errors():
    settings = ClosureSettings((), 1, MockDesign(150, noise=1e-4), True)
    problem = build_empty_problem(mass_prior="uniform-to-mmax")
    (trial,) = plan_trials(settings, problem)
    rows = observe_truth(settings, problem.settings, trial).rows
    max_mass = et.solve_family(trial.truth).max_mass
    assert kstest([row.mass for row in rows], "uniform", (0.5, max_mass - 0.5)).pvalue > 0.01
    assert len({(row.mass_err_plus, row.radius_err_plus) for row in rows}) == 1


def test_resume_gives_the_same_and_refuses_other_settings(report, tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "posterior", METHODS["posterior"]._replace(closure_batch=1))
    out, options = tmp_path / "c.json", {"truths": ["SLy", "smooth"], **QUICK}

    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        et.closure(out, progress=interrupt, **options)
    with (tmp_path / "c.json.partial").open("a") as file:
        file.write('{"number": 2, "tru')
    for changed, cause in ({}, "resume=True"), ({"resume": True, "seed": 1}, "seed was 0"):
        with pytest.raises(et.InputError, match=cause):
            et.closure(out, **options | changed)
    assert et.closure(out, resume=True, **options)["mocks"] == report["mocks"]
    assert json.loads(out.read_text())["figures"] == report["figures"]
    assert [file.name for file in tmp_path.iterdir()] == ["c.json"]


def test_a_cluster_gives_the_same(report, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", **local
    ) as cluster:
        address = cluster.scheduler_address
        actual = et.closure(
            tmp_path / "c.json", truths=["SLy", "smooth"], scheduler=address, **QUICK
        )
    assert actual["mocks"] == report["mocks"]


def test_an_interval_of_few_draws_holds_as_often_as_it_says():
    draws = np.random.default_rng(0).random((2000, 60))
    rule = plan_fit({}).settings.quantile_rule
    widths = [x["upper"] - x["lower"] for x in (compute_interval(row, rule) for row in draws)]
    assert np.mean(widths) == pytest.approx(0.95, abs=0.003)
