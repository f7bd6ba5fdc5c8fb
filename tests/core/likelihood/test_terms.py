"""Each likelihood against a slow sum over a fine curve."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.stats import multivariate_normal, norm

import eos_tov as et
from eos_tov.eos.segments import Segment, compute_eta
from eos_tov.observations.model import Observation


def solve_branches(eos, points=40_000):
    """Each branch above 0.5 Msun, and 1 over the number of stars of each mass."""
    family = et.solve_family(eos, rtol=1e-7)
    stars = family.solve_branch_stars(points)
    ends = family.branches.lightest.mass, family.branches.heaviest.mass
    for mass, radius, tidal in zip(*stars[1:4], strict=True):
        kept = mass >= 0.5
        count = ((ends[0] <= mass[kept, None] + 1e-6) & (mass[kept, None] - 1e-6 <= ends[1])).sum(1)
        yield mass[kept], radius[kept], tidal[kept], 1 / count


def integrate_slowly(eos, density):
    return np.log(
        sum(trapezoid(density(m, r) * prior, m) for m, r, _, prior in solve_branches(eos))
    )


def build_density(row):
    def density(mass, radius):
        dm = np.where(mass < row.mass, row.mass_err_minus, row.mass_err_plus)
        if row.radius is None:
            return norm.pdf(mass, row.mass, dm)
        dr = np.where(radius < row.radius, row.radius_err_minus, row.radius_err_plus)
        shape = multivariate_normal(cov=[[1, row.correlation], [row.correlation, 1]])
        return shape.pdf(np.c_[(mass - row.mass) / dm, (radius - row.radius) / dr]) / (dm * dr)

    return density


def load_source(tmp_path, name, table, kind, columns):
    np.save(tmp_path / name, table)
    (tmp_path / "o.csv").write_text(f"file,kind,columns\n{name},{kind},{columns}\n")
    return et.load_observations(tmp_path / "o.csv")


@pytest.mark.parametrize(
    "row",
    [
        Observation("wide", 1.4, 0.15, 0.15, 12.5, 1.0, 1.0, 0.88),
        Observation("skewed", 1.3, 0.003, 0.02, 11.6, 0.9, 0.2, -0.4),
        Observation("sharp", 1.6, 0.003, 0.003, 11.5, 0.03, 0.03),
        Observation("at the top", 2.07, 0.07, 0.05, 11.0, 0.8, 1.2, 0.3),
        Observation("far", 1.0, 0.1, 0.1, 16.0, 0.4, 0.4),
        Observation("light", 0.55, 0.1, 0.1, 12.0, 0.5, 0.5),
        Observation("a mass", 2.0, 0.1, 0.04),
    ],
    ids=lambda row: row.name,
)
def test_error_bars(sly, row):
    actual = et.log_likelihood(sly, et.Observations((row,)))
    assert actual == pytest.approx(integrate_slowly(sly, build_density(row)), abs=0.01)


def test_twins_share_the_prior_of_their_mass():
    eos = et.sound_speed_eos([0.16, 0.3, 0.55, 2], [0.15, 0, 1], pressure=3)
    family = et.solve_family(eos)
    mass = float(family.branches.lightest.mass[1] + family.branches.heaviest.mass[0]) / 2
    row = Observation("twin", mass, 0.1, 0.1, 12.0, 1.5, 1.5)
    assert family.count_at_mass(mass) == 2
    assert et.log_likelihood(eos, et.Observations((row,))) == pytest.approx(
        integrate_slowly(eos, build_density(row)), abs=0.01
    )


@pytest.mark.parametrize("radius", [(), (12.0, 0.001, 0.001)])
def test_a_hopeless_star_has_a_finite_and_very_low_likelihood(p2, radius):
    actual = et.log_likelihood(
        p2.eos, et.Observations((Observation("x", 2.08, 1e-3, 1e-3, *radius),))
    )
    assert -1e7 < actual < -0.49 * ((2.08 - 1.6373) / 1e-3) ** 2


def test_samples_and_grids_give_the_likelihood_of_their_gaussian(tmp_path):
    row, eos = Observation("x", 1.4, 0.12, 0.12, 11.7, 0.85, 0.85, 0.88), et.draw_eos("smooth", 300)
    covariance = np.outer([0.12, 0.85], [0.12, 0.85]) * [[1, 0.88], [0.88, 1]]
    samples = np.random.default_rng(0).multivariate_normal([1.4, 11.7], covariance, 50_000)
    mass, radius = (
        x.ravel() for x in np.meshgrid(np.linspace(0.8, 2, 90), np.geomspace(7, 16, 99))
    )
    grid = np.c_[radius, mass, 7 * build_density(row)(mass, radius)]
    exact = et.log_likelihood(eos, et.Observations((row,)))
    likely = exact > exact.max() - 3
    for table, kind, columns, error in (
        (samples, "samples", "mass radius", 0.1),
        (grid, "grid", "R M value", 0.03),
    ):
        actual = et.log_likelihood(eos, load_source(tmp_path, "d.npy", table, kind, columns))
        np.testing.assert_allclose(actual[likely], exact[likely], atol=error)
        assert np.isfinite(actual).all() and (actual[exact < -15] < -10).all()


def test_a_merger_is_the_integral_over_both_masses(tmp_path):
    """Its samples: a sharp chirp mass, q flat up to its edge, and half-Gaussians in each Lambda."""
    rng = np.random.default_rng(1)
    q, lambdas = rng.uniform(0.7, 1, 200_000), np.abs(rng.normal(0, [500, 900], (200_000, 2)))
    heavier = rng.normal(1.19, 1e-4, len(q)) * (1 + q) ** 0.2 / q**0.6
    table = np.c_[q * heavier, heavier, lambdas[:, ::-1]]  # the lighter star first
    data = load_source(tmp_path, "gw.npy", table, "gw", "mass1 mass2 lambda1 lambda2")
    for name in ("APR4", "DD2"):
        ((mass, _, tidal, _),) = solve_branches(eos := et.load_eos(name))
        q = np.linspace(0.7, 1, 300)
        m1 = 1.19 * (1 + q) ** 0.2 / q**0.6
        lambda1, lambda2 = (np.exp(np.interp(m, mass, np.log(tidal))) for m in (m1, q * m1))
        density = 4 * norm.pdf(lambda1, 0, 500) * norm.pdf(lambda2, 0, 900) / 0.3
        expected = np.log(2 * trapezoid(density, q))
        assert et.log_likelihood(eos, data) == pytest.approx(expected, abs=0.05)


def test_a_merger_whose_heavier_star_barely_exists(tmp_path):
    """Only mass ratios near 1 are left, within one cell of the grid."""
    rng = np.random.default_rng(2)
    table = np.c_[np.full(200_000, 1.19), rng.uniform([0.6, 0, 0], [1, 900, 900], (200_000, 3))]
    data = load_source(tmp_path, "gw.npy", table, "gw", "chirp_mass q lambda1 lambda2")
    equal_mass, sly = 1.19 * 2**0.2, et.solve_family(et.load_eos("SLy-pp"))
    for q in (0.998, 0.95):
        top = float(sly.at_mass(1.19 * (1 + q) ** 0.2 / q**0.6).central_density)
        eos = et.EquationOfState(et.load_eos("SLy-pp").segments.copy())
        row = np.searchsorted(eos.segments[:, 0], top)
        eta = compute_eta(Segment(*eos.segments[row]), top)
        eos.segments[row, :2] = top, eta
        truncated = et.EquationOfState(eos.segments[: row + 1])
        assert et.solve_family(truncated).max_mass > equal_mass
        expected = np.log(2 * (1 - q) / (0.4 * 900**2))
        assert et.log_likelihood(truncated, data) == pytest.approx(expected, abs=0.15)


def test_a_light_self_bound_star():
    energy = np.geomspace(200, 5000, 400)
    eos = et.tabulated_eos(energy, energy - 200)
    row = Observation(
        "A", 0.77, 0.02, 0.02, float(et.solve_family(eos).at_mass(0.77).radius), 0.1, 0.1
    )
    expected = integrate_slowly(eos, build_density(row))
    assert et.log_likelihood(eos, et.Observations([row])) == pytest.approx(expected, abs=0.01)


def test_an_acausal_star_explains_no_pulsar():
    data = et.Observations([Observation("A", 2.1, 0.01, 0.01)])
    assert et.log_likelihood(et.load_eos("WFF1-pp"), data) < -150


def test_each_term_apart_and_the_mass_priors(messengers):
    path, theory = messengers
    data, eos = et.with_theory(et.load_observations(path), **theory), et.draw_eos("smooth", 50)
    flat = et.log_likelihood(eos, data, per_term=True)
    assert list(flat) == ["star", "heavy", "merger", "chiral_eft", "pqcd"]
    np.testing.assert_allclose(sum(flat.values()), et.log_likelihood(eos, data))
    uniform = et.log_likelihood(eos, data, per_term=True, mass_prior="uniform-to-mmax")
    log_range = np.log(et.solve_family(eos, rtol=1e-6).max_mass - 0.5)
    for name, star_count in zip(flat, (1, 1, 2, 0, 0), strict=True):
        np.testing.assert_allclose(flat[name] - uniform[name], star_count * log_range, atol=1e-3)


def test_theory(tmp_path):
    nothing, eos = et.Observations(()), et.load_eos("SLy")
    density = np.linspace(0.1, 0.3, 200)
    pressure = eos.pressure(density)
    for shift, expected in ((0, 0), (1, -3)):  # half a width below the band
        np.savetxt(
            tmp_path / "b", np.c_[density / 0.16, pressure + shift - 0.5, pressure + shift + 0.5]
        )
        band = et.with_theory(nothing, chiral_eft=tmp_path / "b", chiral_eft_columns="n low high")
        assert et.log_likelihood(eos, band) == pytest.approx(expected, abs=1e-3)
    stiff_late = et.sound_speed_eos([0.16, 0.5, 2], [0.12, 1], pressure=2)
    qcd = et.with_theory(nothing, pqcd=True)
    assert (
        et.log_likelihood(stiff_late, qcd) < -1 and et.log_likelihood(et.load_eos("PS"), qcd) == 0
    )
