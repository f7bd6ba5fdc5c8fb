"""Terms in groups, and on spans of very unequal weights."""

from dataclasses import replace
from unittest.mock import Mock

import numba
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import log_ndtr, logsumexp

import eos_tov as et
from eos_tov.likelihood import precompile
from eos_tov.likelihood.groups import group_terms
from eos_tov.likelihood.measurement import average_gaussian, compute_log_integral
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.total import Likelihood
from eos_tov.solver.polyline import Polylines

build_row = et.Observation.from_errors
ERRORS = {
    "mass": {},
    "radius": {"radius": 12.0, "radius_err": (0.3, 0.8), "correlation": -0.5},
    "lambda": {"tidal_deformability": 400, "tidal_deformability_err": 150},
}


@pytest.mark.parametrize("slope", [0, 0.5, -3.4, 3.5, 30])
@pytest.mark.parametrize("square", [0.01, 1, 2.9, 3.1, 400])
def test_average_gaussian_matches_quadrature(slope, square):
    expected = quad(lambda t: np.exp(1 - slope * t - square * t * t / 2), -0.5, 0.5)[0]
    assert average_gaussian(1.0, slope, square) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize("low", [-3, 1, 24.9, 25.1, 300])
@pytest.mark.parametrize("width", [1e-3, 0.5, 50])
def test_log_integral_matches_scipy(low, width):
    near, far = log_ndtr([-low, -low - width])
    expected = near + np.log(-np.expm1(far - near)) + 0.5 * np.log(2 * np.pi)
    for ends in (low, low + width), (-low - width, -low):
        assert compute_log_integral(*ends) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("kind", ERRORS)
def test_a_far_span_counts_if_its_weight_makes_up_for_it(sly, kind):
    """The weights rise by 1e60 over 15 sigma, and every fifth is zero."""
    row = build_row("A", mass=1.2, mass_err=0.04, **ERRORS[kind])
    (term,), sequences = build_source_terms(et.Observations([row])), et.solve_sequences(sly)
    points, _, first, last, _ = sequences.polylines
    chords = np.arange(first[0], last[0])
    weights = np.where(chords % 5, 1e100 ** (points[0, chords] - 2), 0)

    def evaluate(index, weight):
        lines = Polylines(points, np.array([0, len(index)]), index, index + 1, weight)
        return term.compute_log_likelihood(replace(sequences, polylines=lines))[0]

    each_chord = np.array([evaluate(chords[[i]], np.ones(1)) for i in range(len(chords))])
    assert points[0, np.argmax(np.exp(each_chord) * weights)] > 1.2 + 7 * 0.04
    assert evaluate(chords, weights) == pytest.approx(logsumexp(each_chord, b=weights), abs=2e-3)
    assert evaluate(chords, 0 * weights) == -np.inf


def test_a_group_gives_what_each_of_its_terms_does():
    masses = np.random.default_rng(0).uniform(1, 2.3, (20, len(ERRORS)))
    rows = [
        build_row(f"{kind} {index}", mass=mass, mass_err=0.1, **errors)
        for index, own in enumerate(masses)
        for mass, (kind, errors) in zip(own, ERRORS.items(), strict=True)
    ]
    likelihood = Likelihood(build_source_terms(et.Observations(rows)), "flat", 0.5, 1e-4)
    sequences = likelihood.solve(et.draw_eos("phase-transition", 30))
    expected = [term.compute_log_likelihood(sequences) for term in likelihood.terms]
    assert len(likelihood.groups) == len(ERRORS)
    np.testing.assert_array_equal(likelihood.evaluate_terms(sequences).T, expected)


def test_the_second_compiler_starts_only_on_a_cache_miss(sly, monkeypatch):
    terms = build_source_terms(et.Observations([build_row("A", mass=1.4, mass_err=0.1)]))
    groups, started = group_terms(terms), []
    expected = terms[0].compute_log_likelihood(et.solve_sequences(sly))
    assert precompile.start_compiler(groups).wait() == 0
    monkeypatch.setattr(precompile, "start_compiler", lambda x: started.append(x) or Mock())
    monkeypatch.setattr(numba, "get_num_threads", lambda: 2)
    with precompile.share_compilation(groups):
        assert terms[0].compute_log_likelihood(et.solve_sequences(sly)) == expected
        assert not started
        assert [numba.njit(lambda: 1)() for _ in range(2)] == [1, 1]
    assert started == [groups]
