"""Real tables against independent values, and the built-in EoSs against their tables."""

import numpy as np
import pytest

import eos_tov as et
from eos_tov.eos.built_in import NAMES
from eos_tov.eos.polytrope import READ_FITS

TABLES = {
    "SLy": "paper/sly.dat",
    "PS": "paper/ps.dat",
    "DD2": "paper/DD2_25-Sept-2017.rns",
    "SFHo": "paper/SFHo_25-Sept-2017.rns",
    "BHBLphi": "paper/BHB_lp_25-Sept-2017.rns",
    "APR4": "other/ap4.dat",
}


@pytest.fixture(scope="module")
def solve_table(reference_data):
    def solve(name):
        eos = et.load_eos(reference_data / "eos" / name)
        return et.summarise_family(et.solve_family(eos, rtol=1e-6))

    return solve


def test_every_reference_star(reference_rows, solve_table):
    for row in reference_rows("eos/reference/star_properties.csv"):
        actual, factor = solve_table(row["file"]), 2 if "crust" in row["note"] else 1
        for key, column, limits in (
            ("max_mass_msun", "Mmax_Msun", {"abs": 0.01}),
            ("radius_1p4_km", "R14_km", {"abs": 0.05 * factor}),
            ("lambda_1p4", "Lambda14", {"rel": 0.01 * factor}),
        ):
            if row[column]:
                assert actual[key] == pytest.approx(float(row[column]), **limits), row


def test_direct_integrations_of_tables_that_reach_the_surface(reference_rows, solve_table):
    for row in reference_rows("eos/reference/direct_integration.csv"):
        actual = solve_table(row["file"])
        assert actual["max_mass_msun"] == pytest.approx(float(row["Mmax_pchip"]), abs=0.003), row
        if not any("joined" in note for note in actual["notes"]):
            assert actual["radius_1p4_km"] == pytest.approx(float(row["R14_pchip"]), abs=0.012), row
            assert actual["lambda_1p4"] == pytest.approx(float(row["Lambda14_pchip"]), rel=0.002)


def test_known_pitfalls(solve_table):
    assert solve_table("tables/paper/sly.dat")["radius_1p4_km"] == pytest.approx(11.726, abs=0.005)
    assert solve_table("tables/other/H4.dat")["radius_1p4_km"] == pytest.approx(13.69, abs=0.05)
    assert solve_table("formats/csv/HLPS_intermed.csv")["max_mass_is_lower_bound"]
    assert solve_table("tables/other/sqm1.dat")["self_bound"]
    for name in ("ap4", "wff1"):
        actual = solve_table(f"tables/other/{name}.dat")
        assert 1.9 < actual["causal_limit_mass_msun"] < actual["max_mass_msun"] - 0.1
    for name, cause in (
        ("jester/DH.npz", "crust-only"),
        ("compose_eos_table/grid_3d/eos.table", "finite-temperature"),
        ("compose_eos_table/beta_slice/eos.table", "columns="),
        ("compose/mr_only/APR/eos.mr", "not an EoS"),
    ):
        with pytest.raises(et.InputError, match=cause):
            solve_table(f"formats/{name}")


@pytest.mark.parametrize("name", TABLES)
def test_a_built_in_is_its_table(reference_data, name):
    table = et.load_eos(reference_data / "eos/tables" / TABLES[name], tolerance=0)
    actual, expected = (
        et.solve_family(et.load_eos(name), rtol=1e-7),
        et.solve_family(table, rtol=1e-7),
    )
    assert actual.max_mass == pytest.approx(expected.max_mass, abs=0.001)
    for mass in np.linspace(0.55, 0.98 * expected.max_mass, 7):
        assert actual.at_mass(mass).radius == pytest.approx(
            expected.at_mass(mass).radius, abs=0.005
        )


def test_the_parameters_of_read_et_al(reference_rows):
    rows = reference_rows("eos/reference/read2009_table3_parameters.csv")
    assert {row.pop("eos"): tuple(map(float, row.values())) for row in rows} == READ_FITS


def test_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(NAMES) == 40
    for name in NAMES:
        eos = et.load_eos(name.swapcase())
        assert eos.name == name and "(" in eos.source
        assert 1.3 < et.solve_family(eos, rtol=1e-4).max_mass < 2.8
    # Read et al. (2009), Table III, and Banik et al. (2014).
    for name, mass in (("sly", 2.049), ("AP4", 2.213), ("BHBLphi", 2.1)):
        assert et.solve_family(et.load_eos(name)).max_mass == pytest.approx(mass, abs=0.002)
    with pytest.raises(et.InputError, match=r"Did you mean.*MPA1-pp"):
        et.load_eos("mpa1")
    et.save_eos(et.load_eos("PS"), "SLy")
    assert "LALSimulation" in et.load_eos("SLy").source
