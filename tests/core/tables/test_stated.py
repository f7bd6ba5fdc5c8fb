"""Tables whose meaning a header or an option states, and the remedies that refusals offer."""

import re

import numpy as np
import pytest

import eos_tov as et

DYN, GRAM, REST_MASS = 1.602176634e33, 1.78266192e12, 1.66e15
DENSITY = np.geomspace(1e-11, 1.2, 300)


def tabulate_eos(name, density=DENSITY):
    return (*et.load_eos(name).matter(density)[:2], density)


def compute_statistics(eos):
    family = et.solve_family(eos, rtol=1e-6)
    return float(family.max_mass), float(family.at_mass(1.4, twin=0).radius)


def assert_same_stars(eos, expected, tolerance=1e-3):
    expected = et.load_eos(expected) if isinstance(expected, str) else expected
    assert compute_statistics(eos) == pytest.approx(compute_statistics(expected), rel=tolerance)


def list_remedies(path, cause):
    """The options that the refusal offers, in its order."""
    with pytest.raises(et.InputError, match=cause) as refusal:
        et.load_eos(path)
    return [{k: v or True} for k, v in re.findall(r'`(\w+)=(?:"(.*?)"|True)`', str(refusal.value))]


@pytest.fixture
def write_table(tmp_path):
    def write(header, *columns):
        table = np.transpose(np.broadcast_arrays(*columns))
        np.savetxt(tmp_path / "table", table, "%.10g", ",", header=header, comments="")
        return tmp_path / "table"

    return write


TABLES = {
    "rest-mass density [g/cm^3],P [dyn/cm^2]": lambda p, e, n: (n * REST_MASS, p * DYN),
    "n [fm^-3],P": lambda p, e, n: (n, p),
    "rho,P,u [J/kg]": lambda p, e, n: (
        n * REST_MASS,
        p * DYN,
        (e * GRAM / n / REST_MASS - 1) * 8.98755e16,
    ),
    "rho,press,eps": lambda p, e, n: (n * REST_MASS, p * DYN, e * GRAM / n / REST_MASS - 1),
    "rho,P,internal energy [erg/cm^3]": lambda p, e, n: (
        n * REST_MASS,
        p * DYN,
        (e - n * REST_MASS / GRAM) * DYN,
    ),
    "x,y,z": lambda p, e, n: (n * REST_MASS, p * DYN, e * GRAM / n / REST_MASS - 1),
    "n,P,E": lambda p, e, n: (n, p, e / n),
    "mu_B [MeV],P [MeV/fm^3],n": lambda p, e, n: ((e + p) / n, p, n),
    "log10(eps [g/cm^3]),log10(P/dyn cm^-2)": lambda p, e, n: np.log10([e * GRAM, p * DYN]),
    "log eps,log P": lambda p, e, n: np.log([e, p]),
    "eps,ln P": lambda p, e, n: (e, np.log(p)),
    "eps,P\n10^14 g/cm^3,1e33 dyn/cm^2": lambda p, e, n: (e * GRAM / 1e14, p * DYN / 1e33),
    "": lambda p, e, n: np.log10([n * 1e39, e * GRAM, p * DYN]),
}


@pytest.mark.parametrize("header", TABLES)
def test_a_header_states_the_quantities(write_table, header):
    assert_same_stars(
        et.load_eos(write_table(header, *TABLES[header](*tabulate_eos("DD2")))), "DD2"
    )


@pytest.mark.parametrize("header", ["rho,P", "density [g/cm^3],pressure", ""])
@pytest.mark.parametrize("name", ["DD2", "H4-pp", "PS"])
def test_a_bare_density_is_refused_until_stated(write_table, name, header):
    pressure, _, density = tabulate_eos(name)
    path = write_table(header, density * REST_MASS, pressure * DYN)
    # P(n) leaves the energy per baryon at the surface open, and that of PS is 0.5% below iron's.
    tolerance = 1e-2 if name == "PS" else 2e-3
    assert_same_stars(et.load_eos(path, **list_remedies(path, "rest-mass")[0]), name, tolerance)


def test_the_other_remedy_for_a_bare_density(write_table):
    pressure, energy, _ = tabulate_eos("DD2")
    path = write_table("rho,P", energy * GRAM, pressure * DYN)
    assert_same_stars(et.load_eos(path, **list_remedies(path, "rest-mass")[1]), "DD2")


def test_a_polytrope_in_the_rest_mass_density(write_table, p2):
    density = np.geomspace(0.02, 2, 60)
    path = write_table("rho,P", density * REST_MASS, p2.eos.pressure(density) * DYN)
    assert_same_stars(et.load_eos(path, **list_remedies(path, "rest-mass")[0]), p2.eos)


@pytest.mark.parametrize("quark_count", [1, 3])
def test_pressure_as_a_function_of_the_chemical_potential(write_table, quark_count):
    potential = np.linspace(0, 2000, 160)
    path = write_table("", potential / quark_count, 60 * (potential / 930) ** 4 - 60)
    eos = et.load_eos(path, **list_remedies(path, "chemical potential")[0])
    assert compute_statistics(eos) == pytest.approx((1.9637, 10.764), rel=3e-4)
    assert eos.surface_density == pytest.approx(240 / 930, rel=2e-3)


def test_hadronic_matter_from_the_chemical_potential(write_table):
    pressure, energy, density = tabulate_eos("SLy", np.geomspace(0.05, 1.4, 120))
    assert_same_stars(
        et.load_eos(write_table("mu [GeV],P", (energy + pressure) / density / 1e3, pressure)), "SLy"
    )


@pytest.mark.parametrize("arrangement", ["labelled", "interleaved", "titled", "stacked", "wide"])
def test_each_of_several_models(tmp_path, arrangement):
    tables = {name: np.transpose(tabulate_eos(name)[1::-1]).tolist() for name in ("SFHo", "DD2")}
    rows = [(e, p, name) for name, table in tables.items() for e, p in table]
    blocks = {name: "".join(f"{e} {p}\n" for e, p in table) for name, table in tables.items()}
    text = {
        "labelled": "eps,P,EoS\n" + "".join("{},{},{}\n".format(*row) for row in rows),
        "interleaved": "eps,P,EoS\n" + "".join("{},{},{}\n".format(*row) for row in sorted(rows)),
        "titled": "".join(f"# {name}\neps P\n{block}" for name, block in blocks.items()),
        "stacked": "".join(blocks.values()),
        "wide": "eps_SFHo P_SFHo eps_DD2 P_DD2\n"
        + "".join("{} {} {} {}\n".format(*a, *b) for a, b in zip(*tables.values(), strict=True)),
    }[arrangement]
    (path := tmp_path / "models").write_text(text)
    assert_same_stars(et.load_eos(path, **list_remedies(path, "2 models")[0]), "SFHo")
    assert_same_stars(et.load_eos(path, model="2" if arrangement == "stacked" else "dd2"), "DD2")
    with pytest.raises(et.InputError, match="2 models"):
        et.load_eos(path, model="APR4")


def test_a_label_of_the_phase_is_harmless(tmp_path):
    rows = (
        f"{e},{p},{'crust' if e < 80 else 'core'}\n"
        for p, e, _ in np.transpose(tabulate_eos("DD2"))[::-1]
    )
    (tmp_path / "phases").write_text("eps,P,model\n" + "".join(rows))
    assert_same_stars(et.load_eos(tmp_path / "phases"), "DD2")


def test_a_placeholder_column_is_named_and_can_be_skipped(write_table):
    pressure, energy, density = tabulate_eos("DD2")
    path = write_table("", energy, pressure, np.where(density > 0.1, 1, density))
    (remedy,) = list_remedies(path, "column 3")
    assert_same_stars(et.load_eos(path, **remedy), "DD2")


def test_stated_units_are_believed_on_a_sparse_grid(write_table):
    energy, fine = np.array([1, 2, 5, 10, 20, 50, 100, 200, 400]), np.geomspace(1e-6, 400, 400)
    eos = et.load_eos(write_table("eps [MeV/fm^3],P [MeV/fm^3]", energy, 1.1e-3 * energy**2))
    _, radius = compute_statistics(et.tabulated_eos(fine, 1.1e-3 * fine**2))
    assert compute_statistics(eos)[1] == pytest.approx(radius, rel=1e-3)


def test_a_coarse_table_is_refused_until_accepted(write_table, p2):
    density = 4 * 10.0 ** np.arange(-9, 1)
    path = write_table("n,P,eps", density, *p2.eos.matter(density)[:2])
    (remedy,) = list_remedies(path, "too coarse")
    assert "too coarse" in et.load_eos(path, **remedy).notes[-1]


@pytest.mark.parametrize("start", [1e-6, 1.0, 20.0])
@pytest.mark.parametrize("surface", ["auto", "SLy"])
def test_uniform_matter_gets_a_crust_where_the_pressures_meet(start, surface):
    pressure, energy, _ = tabulate_eos("SLy", np.geomspace(0.08, 1.4, 60))
    low = np.geomspace(start, 0.98 * energy[0], 40)
    fraction = low / energy[0]
    uniform = pressure[0] * (0.9 * fraction**3 + 0.1 * fraction**1.5)
    eos = et.tabulated_eos([*low, *energy], [*uniform, *pressure], surface=surface)
    assert_same_stars(eos, "SLy")


def test_baryon_densities_that_violate_the_first_law_do_not_set_the_crust():
    pressure, energy, density = tabulate_eos("SLy", np.geomspace(1e-3, 1.4, 120))
    pressure *= np.minimum(0.2 + 0.8 * (density / 0.08) ** 2, 1)
    assert_same_stars(et.tabulated_eos(energy, pressure, density), "SLy")


@pytest.mark.parametrize("factor", [0, 1e-9, 0.3])
def test_an_outlying_first_row_does_not_make_hadrons_self_bound(factor):
    pressure, energy, _ = tabulate_eos("SLy", np.geomspace(0.14, 1.4, 120))
    pressure[0] *= factor
    assert_same_stars(et.tabulated_eos(energy, pressure), "SLy")
