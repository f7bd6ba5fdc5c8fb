"""Tables made from closed forms, so that the right stars are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import BARYON_MEV, linear_layer, polytrope_layers, reference_star
from scipy.integrate import quad

import eos_tov as et

BAG = 240.0  # 4B, in MeV/fm^3


def compute_statistics(eos, mass=1.4):
    family = et.solve_family(eos, rtol=1e-7)
    return np.array([family.max_mass, *family.at_mass(mass, twin=0)[2:4]])


def tabulate_p2(p2, rho):
    return (rho + 100 * rho**2) * p2.pressure_unit, 100 * rho**2 * p2.pressure_unit


def tabulate_eos(eos, density):
    pressure, energy, _ = eos.matter(density)
    return energy, pressure, density


@pytest.fixture(scope="module")
def full_table():
    eos = et.load_eos("SLy")
    return tabulate_eos(eos, np.geomspace(1e-12, 1.5, 400)), compute_statistics(eos)


@pytest.mark.parametrize(("rows", "error"), [(50, 5e-4), (2000, 1e-5), (100_000, 1e-5)])
def test_a_polytrope_is_causal_and_itself_at_any_resolution(p2, rows, error):
    eos = et.tabulated_eos(*tabulate_p2(p2, np.geomspace(1e-10, 1e-2, rows)))
    np.testing.assert_allclose(compute_statistics(eos), compute_statistics(p2.eos), rtol=10 * error)
    assert compute_statistics(eos)[0] == pytest.approx(1.63728, rel=error)
    assert eos.causal_limit == np.inf and len(eos.segments) < 60


@pytest.mark.parametrize("digits", [6, 16])
def test_a_repeated_pressure_is_a_jump_with_twins(p2, digits):
    energy, pressure = tabulate_p2(p2, np.geomspace(1e-10, 8e-4, 200))
    quarks = np.geomspace(2 * energy[-1], 5000, 60)
    table = np.append(energy, quarks), np.append(pressure, pressure[-1] + quarks - quarks[0])
    eos = et.tabulated_eos(*([float(f"{x:.{digits}g}") for x in column] for column in table))
    family = et.solve_family(eos)
    np.testing.assert_allclose(family.branches.heaviest.mass, [1.140, 2.107], atol=5e-4)
    assert family.count_at_mass(1.10) == 2 and eos.causal_limit == np.inf
    assert any("first-order jump" in note for note in eos.notes)
    layers = polytrope_layers([2.0], [], 0.1, float(p2.eos.pressure(0.1)))
    layers.append(linear_layer(pressure[-1], quarks[0], 1.0))
    star = family.at_mass(1.10, twin=1)
    expected = reference_star(layers, float(eos.pressure(star.central_density)))
    np.testing.assert_allclose(star[1:4], expected, rtol=5e-5)


@pytest.mark.parametrize("start", [200.0, BAG, 240.001, 250.0])
def test_a_quark_star_gets_no_crust(start):
    energy = np.geomspace(start, 4000, 40)
    eos = et.tabulated_eos(energy, (energy - BAG) / 3)
    family = et.solve_family(eos)
    assert family.max_mass_star[1:3] == pytest.approx((1.9637, 10.71), rel=5e-4)
    star = family.at_mass(1.4)
    expected = reference_star([linear_layer(0, BAG, 1 / 3)], float(eos.pressure(star[0])))
    np.testing.assert_allclose(star[1:4], expected, rtol=1e-7)
    assert et.solve_structure(eos, family.at_mass(1e-3)[0]).love_number == pytest.approx(0.75, 0.02)


@pytest.mark.parametrize(
    "rho", [np.linspace(0, 5e-3, 50), np.linspace(0, 5e-3, 200), np.geomspace(1e-5, 1e-2, 50)]
)
def test_a_polytrope_gets_no_crust_on_any_grid(p2, rho):
    np.testing.assert_allclose(
        compute_statistics(et.tabulated_eos(*tabulate_p2(p2, rho))),
        compute_statistics(p2.eos),
        2e-3,
    )


@pytest.mark.parametrize(
    ("bag", "energy"),
    [
        (240, np.linspace(0, 4000, 20)),
        (240, 240 + 3 * np.geomspace(1e-8, 1500, 300)),
        (100, np.linspace(100, 2000, 30)),
    ],
)
def test_any_bag_table_has_the_scaled_stars_and_is_causal(bag, energy):
    eos = et.tabulated_eos(energy, np.maximum(energy - bag, 0) / 3)
    assert compute_statistics(eos)[0] == pytest.approx(1.9637 * np.sqrt(BAG / bag), rel=1e-4)
    assert eos.causal_limit == np.inf


def test_a_strange_star_with_a_crust_has_one_branch():
    energy, pressure, _ = tabulate_eos(et.load_eos("SLy"), np.geomspace(1e-12, 2.5e-4, 80))
    quarks = np.geomspace(BAG, 4000, 40)
    eos = et.tabulated_eos([*energy, *quarks], [*pressure, *(pressure[-1] + (quarks - BAG) / 3)])
    (heaviest,) = et.solve_family(eos).branches.heaviest.mass
    assert heaviest == pytest.approx(1.9637, abs=1e-3)


def test_a_dense_start_is_refused_until_the_user_chooses():
    energy = np.geomspace(330, 4000, 40)
    with pytest.raises(et.InputError, match='surface="self-bound"'):
        et.tabulated_eos(energy, (energy - BAG) / 3)
    with pytest.raises(et.InputError, match='surface="self-bound"'):
        et.tabulated_eos(energy - 140, (energy - 300) / 3)
    chosen = et.tabulated_eos(energy, (energy - BAG) / 3, surface="Self-Bound")
    assert compute_statistics(chosen)[0] == pytest.approx(1.9637, abs=1e-4)


def test_the_free_neutron_gas_of_oppenheimer_and_volkoff():
    x, scale = np.geomspace(0.02, 3, 200), 939.5654**4 / (np.pi**2 * 197.32698**3)
    energy = [scale * quad(lambda k: k * k * np.hypot(1, k), 0, top)[0] for top in x]
    pressure = [scale * quad(lambda k: k**4 / np.hypot(1, k) / 3, 0, top)[0] for top in x]
    top = et.solve_family(et.tabulated_eos(energy, pressure)).max_mass_star
    assert top[1:3] == pytest.approx((0.7102, 9.16), rel=5e-4)


@pytest.mark.parametrize("start", [1e-7, 1e-4, 0.03, 0.08, 0.16])
def test_a_missing_crust_is_joined_and_said_so(full_table, start):
    eos = et.tabulated_eos(*tabulate_eos(et.load_eos("SLy"), np.geomspace(start, 1.5, 200)))
    assert compute_statistics(eos)[1] == pytest.approx(full_table[1][1], abs=0.01)
    assert any("joined the SLy crust" in note for note in eos.notes)


def test_uniform_matter_meets_the_crust_at_its_own_chemical_potential():
    density = np.geomspace(0.01, 1.2, 200)
    soft, stiff = 0.1 * (density / 0.16) ** 1.5, 2.5 * (density / 0.16) ** 2.8
    pressure = soft + stiff
    eos = et.tabulated_eos(density * 941 + soft / 0.5 + stiff / 1.8, pressure, density)
    star = et.solve_family(eos).at_mass(1.4)
    profile = et.solve_profile(eos, star.central_density)
    surface_potential = (profile.energy_density + profile.pressure)[0] / star[0] * profile.lapse[0]
    assert surface_potential / profile.lapse[-1] == pytest.approx(930.41, abs=0.3)
    assert eos.pressure(0.3) == pytest.approx(np.interp(0.3, density, pressure), rel=1e-3)


def test_a_table_that_ends_early_gives_a_lower_bound_with_the_reason(full_table):
    rows = [column[full_table[0][2] < 0.8] for column in full_table[0]]
    summary = et.summarise_family(et.solve_family(et.tabulated_eos(*rows)))
    assert summary["max_mass_is_lower_bound"] and "where the EoS ends" in summary["warnings"][0]


def add_defect(rows, defect):
    table = np.array(rows)
    if defect == "descend":
        return table[:, ::-1]
    if defect == "Sorted":
        return table[:, np.random.default_rng(0).permutation(table.shape[1])]
    if defect == "repeated":
        return np.repeat(table, 2, axis=1)
    if defect == "placeholder":
        return np.c_[np.zeros(3), table[:, 0] * [0.9, 1e-15, 0.9], table]
    table[1, 300] *= {"dip": 0.7, "finite": np.nan}[defect]
    return table


@pytest.mark.parametrize(
    "defect", ["descend", "Sorted", "repeated", "placeholder", "dip", "finite"]
)
def test_defects_are_repaired_and_named(full_table, defect):
    eos = et.tabulated_eos(*add_defect(full_table[0], defect))
    np.testing.assert_allclose(
        compute_statistics(eos), compute_statistics(et.tabulated_eos(*full_table[0])), rtol=1e-4
    )
    assert defect in eos.notes[0]


def test_a_warm_floor_of_pressure_adds_no_envelope(full_table):
    energy, pressure, density = full_table[0]
    warm = et.tabulated_eos(energy, pressure + 3e-12, density)
    np.testing.assert_allclose(compute_statistics(warm), full_table[1], rtol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda e, p, n: (e, np.where((n > 0.4) & (n < 0.5), p / 2, p)), "Maxwell"),
        (lambda e, p, n: (e[n < 0.08], p[n < 0.08]), "crust-only"),
        (lambda e, p, n: (e[-3:], p[-3:]), "3 rows"),
        (lambda e, p, n: (e, p[1:]), "one length"),
        (lambda e, p, n: (e, -p), "positive pressure"),
        (lambda e, p, n: (np.repeat(e, 501), np.repeat(p, 501)), "200,000"),
    ],
)
def test_refusals(full_table, change, cause):
    with pytest.raises(et.InputError, match=cause):
        et.tabulated_eos(*change(*full_table[0]))


def test_the_baryon_column_changes_no_star_but_its_baryon_mass(full_table):
    energy, pressure, density = full_table[0]
    bare, scaled = (et.tabulated_eos(energy, pressure, n) for n in (None, 1.01 * density))
    np.testing.assert_allclose(compute_statistics(bare), compute_statistics(scaled), rtol=1e-6)
    np.testing.assert_allclose(scaled.pressure(1.01 * density[-40:-1]), pressure[-40:-1], rtol=1e-3)
    assert bare.energy_density(1e-9) == pytest.approx(1e-9 * BARYON_MEV, rel=1e-3)


@given(st.integers(0, 10_000), st.integers(30, 3000))
def test_any_drawn_eos_survives_its_table(seed, rows):
    eos = et.draw_eos("mixed", 1, seed=seed)[0]
    density = np.union1d(np.geomspace(1e-12, 0.05, 200), np.geomspace(0.05, 1.9, rows))
    energy, pressure, _ = tabulate_eos(eos, density)
    table, centres = et.tabulated_eos(energy, pressure, density), np.geomspace(0.4, 1.8, 8)
    np.testing.assert_allclose(table.pressure(density[-25:-1]), pressure[-25:-1], rtol=0.03)
    actual, tight, expected = (
        et.solve_stars(model, centres, rtol=rtol)
        for model, rtol in ((table, 1e-4), (table, 1e-7), (eos, 1e-7))
    )
    is_compared = expected.mass > 0.8
    for field in (1, 2):
        np.testing.assert_allclose(actual[field][is_compared], tight[field][is_compared], rtol=2e-4)
        np.testing.assert_allclose(
            tight[field][is_compared], expected[field][is_compared], rtol=3e-4 + 10 / rows**2
        )
    assert table.causal_limit == np.inf
