"""Mergers as rows of a file, and their mocks."""

import numpy as np
import pytest
from scipy.stats import kstest

import eos_tov as et
from eos_tov.observations.mergers import compute_component_masses, compute_lambda_tilde

HEADER = "name,chirp_mass,mass_ratio,mass_ratio_err,lambda_tilde,lambda_tilde_err"
NUMBERS = {"chirp_mass": 1.2, "mass_ratio": 0.8, "mass_ratio_err": 0.05}
EXPECTED = et.Merger.from_errors("A", **NUMBERS, lambda_tilde=400, lambda_tilde_err=30)


def load_text(directory, text):
    (directory / "obs.csv").write_text(text, encoding="utf-8")
    return et.load_observations(directory / "obs.csv")


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nA,1.2,0.8,0.05,400,30\n",
        "Event;Mc (Msun);q;dq;Lambda tilde;err\nA;1,2;0,8;0,05;400;30\n",
        "name,M_chirp,q,lambdat\nA,1.2,0.80(5),400 ± 30\n",
        f"{HEADER},redshift\nA,1.8,0.8,0.05,400,30,0.5\n",
        "name,mc,q,lambdat\nA,1.2,1.25^{+0.08333333}_{-0.07352941},400±30\n",
        f"{HEADER},level,snr,kind\nA,1.2,0.8,0.1,400,60,2 sigma,12.5,merger\n",
    ],
)
def test_every_form_of_a_row(tmp_path, text):
    (merger,) = load_text(tmp_path, text).mergers
    assert (*merger[1:7], *merger.mass_ratio_errors) == pytest.approx((*EXPECTED[1:7], 0.05, 0.05))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\nA,1.2,0.8,,400,30\n", "mass_ratio needs either"),
        (f"{HEADER}\nA,1.2,0.8,0.05,,\n", "lambda_tilde is missing"),
        (f"{HEADER}\nA,,0.8,0.05,400,30\n", "chirp_mass is missing"),
        (f"{HEADER}\nA,1.2,0.8,0.05,400,0\n", "lambda_tilde_err is 0"),
        (f"{HEADER}\nA,1.2,0.8,0.05,-400,30\n", "lambda_tilde is -400"),
        (f"{HEADER}\nA,2.4,0.2,0.02,40,30\n", "black hole"),
        (f"{HEADER}\nA,28,0.8,0.05,40,30\n", "two neutron stars"),
        (f"{HEADER},mass,mass_err\nA,1.2,0.8,0.05,400,30,1.4,0.1\n", "one star or one merger"),
        (f"{HEADER},note\nA,1.2,0.8,0.05,800,30,upper limit\n", "marked as a limit"),
        (f"{HEADER}\nA,1.2,0.8,0.05,<800,\n", "is a limit"),
        (f'{HEADER}\nA,1.2,0.8,0.05,"1,200",30\n', "thousands"),
        (f"{HEADER}\nGW170817,1.2,0.8,0.05,400,30\ngw 170817,1.2,0.8,0.05,400,30\n", "twice"),
        ("name,chirp_mass_det,q,lambdat\nA,1.2,0.80(5),400±30\n", "chirp_mass"),
        ("name,mc_source,q,lambdat,redshift\nA,1.2,0.80(5),400±30,0.1\n", "omit the redshift"),
        (f"{HEADER},z\nA,1.8,0.8,0.05,400,30,0.5\n", "redshift"),
    ],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(et.InputError, match=cause):
        load_text(tmp_path, text)


def test_stars_and_mergers_survive_saving(sly, tmp_path):
    mock = et.mock(sly, stars=2, mergers=30, lambda_tilde_error=200)
    assert min(merger.lambda_tilde for merger in mock.mergers) < 0
    skewed = EXPECTED._replace(lambda_tilde_err_plus=90, mass_ratio_err=0.1, chirp_mass_err=0.01)
    data = et.Observations(mock.rows, mergers=[*mock.mergers, skewed])
    data.save(tmp_path / "saved.csv")
    assert et.load_observations(tmp_path / "saved.csv") == data != mock


def compute_true_values(eos, mergers):
    chirp_mass, q = np.transpose([(x.chirp_mass, x.mass_ratio) for x in mergers])
    masses = compute_component_masses(chirp_mass, q)
    lambdas = (et.solve_family(eos).at_mass(x).tidal_deformability for x in masses)
    return np.ravel(masses), compute_lambda_tilde(q, *lambdas)


def test_exact_mergers_lie_on_the_sequence_and_fill_their_range(sly):
    mergers = et.mock(sly, mergers=150, noise=0, mass_range=(1.1, 1.9)).mergers
    masses, expected = compute_true_values(sly, mergers)
    np.testing.assert_allclose([x.lambda_tilde for x in mergers], expected, rtol=1e-5)
    assert kstest(masses, "uniform", (1.1, 0.8)).pvalue > 0.01


def test_mergers_scatter_as_they_state(sly):
    options = {"mass_ratio_error": 1e-4, "lambda_tilde_error": 50, "merger_errors": "distance"}
    mergers = et.mock(sly, mergers=300, masses="clustered", **options).mergers
    masses, expected = compute_true_values(sly, mergers)
    values, errors = np.transpose([x[4:6] for x in mergers])
    assert kstest((values - expected) / errors, "norm").pvalue > 0.01
    assert kstest((errors / 50) ** 3, "uniform").pvalue > 0.01
    assert kstest((masses - 1.35) / 0.09, "norm").pvalue > 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"mergers": 1001},
        {"mergers": 600, "stars": 600},
        {"mergers": -1},
        {"lambda_tilde_error": 50},
        {"mergers": 5, "mass_ratio_error": 5},
        {"mergers": 5, "merger_errors": "loud"},
        {"mass_range": (2, 1)},
    ],
)
def test_a_mock_names_the_option_that_it_refuses(sly, options):
    with pytest.raises(et.InputError, match=f"`{list(options)[-1]}`"):
        et.mock(sly, **options)
