"""Rows with Lambda, a moment of inertia, a prior of their own, or a bound on Mmax."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import eos_tov as et
from eos_tov.likelihood.closest_approach import (
    build_curves,
    compute_total_chi_squared,
    perturb_data,
)
from eos_tov.likelihood.star import StarTerm
from eos_tov.methods.posterior import _reconcile_terms

BOUND, COMPACTNESS = "max_mass_upper_bound", "flat-in-compactness"
build_row = et.Observation.from_errors


def compute_log_likelihood(eos, *rows, **options):
    return et.log_likelihood(eos, et.Observations(rows), **options)


@pytest.fixture(scope="module")
def solved():
    """Each EoS with its stars on a fine grid of central densities."""
    models = {
        "SLy": et.load_eos("SLy"),
        "twins": et.build_hybrid_eos(et.load_eos("DD2"), 0.36, 0.9, 1.0),
    }
    density = np.geomspace(0.17, 1.6, 1500)
    return {
        name: (eos, et.solve_structure(eos, density, rtol=1e-8)) for name, eos in models.items()
    }


def integrate_slowly(stars, row):
    """ln of the integral over mass by the midpoint rule, with twins sharing each mass."""
    rising = np.flatnonzero(np.diff(stars.mass) > 0)
    branches = np.split(rising, np.flatnonzero(np.diff(rising) > 1) + 1)
    low, high = row.mass - 9 * row.mass_err_minus, row.mass + 9 * row.mass_err_plus
    edges = np.linspace(max(low, 0.5), min(high, np.nanmax(stars.mass)), 200_001)
    mass, densities = (edges[1:] + edges[:-1]) / 2, []
    for branch in (np.append(x, x[-1] + 1) for x in branches):
        values, residuals, density = {}, {}, 1.0
        for name, (median, minus, plus) in row.get_measurements().items():
            column = getattr(stars, name)[branch]
            values[name] = np.interp(mass, stars.mass[branch], column, np.nan, np.nan)
            error = np.where(values[name] < median, minus, plus)
            residuals[name], density = (values[name] - median) / error, density / error
        if row.correlation:
            scale = np.sqrt(1 - row.correlation**2)
            residuals["radius"] = (
                residuals["radius"] - row.correlation * residuals["mass"]
            ) / scale
            density /= scale
        if row.prior == COMPACTNESS:
            density *= (values["radius"] / row.radius) ** 2 * row.mass / mass
        densities.append(density * np.prod(norm.pdf(list(residuals.values())), axis=0))
    counts = np.maximum(np.isfinite(densities).sum(axis=0), 1)
    return np.log(np.sum(np.nansum(densities, axis=0) / counts * np.diff(edges)))


ROWS = {
    "lambda": {"mass_err": 0.001, "tidal_deformability": 190, "tidal_deformability_err": (70, 240)},
    "precise lambda": {"mass_err": 0.2, "tidal_deformability": 300, "tidal_deformability_err": 1},
    "inertia": {"mass_err": 1e-5, "moment_of_inertia": 75, "moment_of_inertia_err": (5, 8)},
    "wide mass": {"mass_err": (0.1, 0.2), "moment_of_inertia": 85, "moment_of_inertia_err": 2},
    "near Mmax": {
        "mass": 2.1,
        "mass_err": 0.1,
        "moment_of_inertia": 99,
        "moment_of_inertia_err": 9,
    },
    "prior": {"mass_err": 0.2, "radius": 12.5, "radius_err": (1, 1.5), "prior": COMPACTNESS},
    "all": {
        **{"mass": 1.5, "mass_err": 0.15, "radius": 12, "radius_err": 0.8, "correlation": 0.6},
        **{"tidal_deformability": 250, "tidal_deformability_err": (90, 150)},
        **{"moment_of_inertia": 80, "moment_of_inertia_err": 10},
    },
}


@pytest.mark.parametrize("model", ["SLy", "twins"])
@pytest.mark.parametrize("case", ROWS)
def test_star_matches_slow_quadrature(solved, model, case):
    (eos, stars), row = solved[model], build_row("A", **{"mass": 1.4, **ROWS[case]})
    assert compute_log_likelihood(eos, row) == pytest.approx(integrate_slowly(stars, row), abs=0.02)


def test_twin_model_has_twins(solved):
    sequences = et.solve_sequences(solved["twins"][0])
    assert max(sequences.count_at_mass(mass)[0] for mass in np.arange(1.2, 1.8, 0.01)) == 2


@given(st.floats(0.8, 2.4), st.floats(1e-4, 0.3), st.floats(0.05, 2), st.floats(-0.9, 0.9))
def test_radius_alone_agrees_with_mass_radius_kernel(mass, mass_err, radius_err, correlation):
    eos = et.draw_eos("phase-transition", 20, seed=1)
    errors = {"mass_err": mass_err, "radius_err": (radius_err, 1.3 * radius_err)}
    row = build_row("A", mass=mass, radius=12, correlation=correlation, **errors)
    expected = compute_log_likelihood(eos, row)
    actual = et.log_likelihood(eos, terms=[StarTerm(row)])
    is_near = expected > -20
    np.testing.assert_allclose(actual[is_near], expected[is_near], atol=0.03)
    assert (actual[~is_near] < -19).all()


def test_batch_members_are_independent():
    eos, row = et.draw_eos("smooth", 30, seed=2), build_row("A", **ROWS["all"])
    each = [compute_log_likelihood(eos[index], row) for index in range(30)]
    np.testing.assert_allclose(compute_log_likelihood(eos, row), each, rtol=1e-4)


@pytest.mark.parametrize("mass_prior", ["flat", "uniform-to-mmax"])
@pytest.mark.parametrize(("bound", "error"), [(1.95, 0.1), (2.2, 0.05)])
def test_bound_is_probability_of_exceeding_max_mass(solved, mass_prior, bound, error):
    eos, stars = solved["SLy"]
    row = build_row("B", mass=bound, mass_err=(error, 0.2), kind=BOUND)
    max_mass = np.nanmax(stars.mass)
    expected = norm.logsf(max_mass, bound, error if max_mass < bound else 0.2)
    actual = compute_log_likelihood(eos, row, mass_prior=mass_prior)
    assert actual == pytest.approx(expected, abs=2e-3)


def test_bound_without_error_is_hard(solved):
    rows = [build_row("B", mass=mass, mass_err=0, kind=BOUND) for mass in (2.04, 2.06)]
    assert [compute_log_likelihood(solved["SLy"][0], row) for row in rows] == [-np.inf, 0]


def test_sample_at_the_edge_of_a_hard_bound_is_kept():
    sampled, each_term = np.full(200, -3.0), {"star": np.full(200, -3.0), "bound": np.zeros(200)}
    each_term["bound"][7] = -np.inf
    _reconcile_terms(each_term, sampled)
    assert not each_term["bound"].any()
    each_term["bound"][:20] = -np.inf
    with pytest.raises(et.InputError, match="two different likelihoods"):
        _reconcile_terms(each_term, sampled)


def test_descent_reads_bound_as_upper():
    data = et.Observations([build_row("B", mass=2.2, mass_err=0.1, kind=BOUND)])
    ((group, perturbation),) = perturb_data(data, np.random.default_rng(0), 2)
    stars = np.array([[[1.0, 2.0], [12, 11]], [[1.0, 2.5], [12, 11]]])
    curves = build_curves(stars, 0.5, np)
    assert compute_total_chi_squared([(group, 0 * perturbation)], curves, np) == pytest.approx(
        [0, 9]
    )


def test_fit_stores_and_reports_every_kind_of_row(tmp_path):
    rows = [
        build_row("tidal", mass=1.4, **ROWS["lambda"]),
        build_row("spinning", mass=1.338, **ROWS["inertia"]),
        build_row("burster", mass=1.5, **ROWS["prior"]),
        build_row("pulsar", mass=2.0, mass_err=0.03),
        build_row("remnant", mass=2.2, mass_err=0, kind=BOUND),
    ]
    result = et.fit(et.Observations(rows), method="posterior", members=300, out=tmp_path)
    loaded = et.load_result(tmp_path)
    assert list(loaded.observations.rows) == rows and loaded.summary() == result.summary()
    assert 2.15 < loaded.members.max_mass.max() < 2.201
    sources = {source["name"]: source for source in loaded.summary()["sources"]}
    inertia = et.solve_sequences(result.eos).interpolate("moment_of_inertia", 1.338)
    expected = np.median(abs(inertia - 75) / np.where(inertia < 75, 5, 8))
    assert sources["spinning"]["residual_sigma"] == pytest.approx(expected, abs=0.01)
    assert (sources["remnant"]["kind"], sources["remnant"]["residual_sigma"]) == (BOUND, 0)
    for row in rows[:3] + rows[4:]:
        data = et.Observations(
            [row, build_row("star", mass=1.4, mass_err=0.1, radius=12, radius_err=1)]
        )
        with pytest.raises(et.InputError, match="only masses and radii"):
            et.fit(data, method="paper")
