"""One EoS in every format and many spellings: the same stars, or a refusal with the cause."""

import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import MEV_FM3, MSUN_KM

import eos_tov as et
from eos_tov.tables import compose, load

DYN, GRAM, NEUTRON = 1.602176634e33, 1.78266192e12, 939.5654
N = np.geomspace(1e-12, 1.5, 150)
INDEX = np.arange(len(N))


@pytest.fixture(scope="module")
def rows():
    return et.load_eos("SFHo").matter(np.minimum(N, 1.44))[:2]


@pytest.fixture(scope="module")
def assert_sfho(rows):
    def solve_star(eos):
        star = et.solve_family(eos, rtol=1e-6).at_mass(1.4)
        return star.radius, star.tidal_deformability

    expected = solve_star(et.tabulated_eos(rows[1], rows[0]))
    return lambda eos: np.testing.assert_allclose(solve_star(eos), expected, rtol=2e-5)


def format_rows(*columns, separator=" "):
    rows = zip(*np.broadcast_arrays(*columns), strict=True)
    return "".join(separator.join(f"{x:.12g}" for x in row) + "\n" for row in rows)


def build_formats(p, e):
    n = np.minimum(N, 1.44)
    lorene, per_m2 = (INDEX, n, e * GRAM, p * DYN), MEV_FM3 / 1e6
    nine = "# n_B [1/fm^3] eps[g/cm^3] P[dyn/cm^2] mu_B mu_e log-enthalpy H Y cs2\n"
    return {
        "LALSimulation, two": "0 0\n" + format_rows(p * per_m2, e * per_m2),
        "LALSimulation, nine": nine + format_rows(*lorene, 930, 1, 0.1, 0.4, 0.2),
        "LORENE": "#\n150 <-- Number of lines\n# n_B [fm^{-3}] rho p\n" + format_rows(*lorene),
        "RNS": "150\n" + format_rows(e * GRAM, p * DYN, 1, n * 1e39),
        "Ozel": format_rows(n * 1.66e15, p * GRAM, e * GRAM),
        "no header; columns 1 baryon": format_rows(n * 1.66e15, e * GRAM, p * GRAM),
        "no header; columns 1 energy": format_rows(e, p),
        "(MeV/fm^3)": "P[MeV/fm^3] n/n_0 e[MeV/fm^3]\n" + format_rows(p, n / 0.16, e),
        "(dyn/cm^2)": "rho P\n" + format_rows(e * GRAM, p * DYN),
        "3 energy density (M": "rho P[dyn/cm^2] E/V\n" + format_rows(n * 1.66e15, p * DYN, e),
        "rest mass included": "T n P(n) E/A\n" + format_rows(0, n, p, e / n),
        "plus the neutron": "# Columns: n P E[MeV] x\n"
        + format_rows(INDEX, n, p, e / n - NEUTRON, 1),
        "1 energy density (g": "150 2\n" + format_rows(e * GRAM, p * DYN),
        "(g/cm^3)": "energy_densityc2 pressurec2\n" + format_rows(e * GRAM, p * GRAM),
        "(Pa)": "density pressure\n(kg/m^3) (Pa)\n" + format_rows(e * GRAM * 1e3, p * DYN / 10),
        "(km^-2)": "# eps P n\n" + format_rows(e * MEV_FM3, p * MEV_FM3, n),
        "(Msun^-2)": "e[Msun^-2] p[Msun^-2]\n"
        + format_rows(*np.multiply([e, p], MEV_FM3 * MSUN_KM**2)),
    }


KINDS = list(build_formats(N, N))
RESAVED = {
    "as it is": lambda text: text,
    "commas, CRLF": lambda text: text.replace(" ", ",").replace("\n", "\r\n"),
    "tabs, capitals": lambda text: text.replace(" ", "\t").upper(),
    "decimal commas": lambda text: text.replace(" ", ";").replace(".", ","),
    "title, gaps, footer": lambda text: (
        "\ufeffTable 2, 2024\n\n" + text.replace("\n", "\n\n") + "end"
    ),
    "Fortran": lambda text: text.replace("e+", "D+").replace("e-", "D-").replace(" ", "   "),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("resave", RESAVED)
def test_text_formats(rows, assert_sfho, tmp_path, kind, resave):
    (tmp_path / "eos").write_bytes(RESAVED[resave](build_formats(*rows)[kind]).encode())
    eos = et.load_eos(tmp_path / "eos")
    assert_sfho(eos)
    assert kind in eos.source


def test_gzip_and_npz(rows, assert_sfho, tmp_path):
    (tmp_path / "t.dat.gz").write_bytes(gzip.compress(build_formats(*rows)["RNS"].encode()))
    np.savez(tmp_path / "nuclear.npz", n=np.minimum(N, 1.44), p=rows[0], e=rows[1])
    p, e = np.multiply(rows, MEV_FM3 / 1e6)
    np.savez(tmp_path / "geometric.npz", p=p, e=e, n=rows[1] / 939 * 1e45, masses_EOS=[1, 2])
    for name in ("t.dat.gz", "nuclear.npz", "geometric.npz"):
        assert_sfho(eos := et.load_eos(tmp_path / name))
    assert "Ignored the column of baryon densities" in eos.notes[0]


def build_compose_files(rows, temperatures=(0,)):
    n = np.minimum(N, 1.44)
    q1, q7 = rows[0] / n, rows[1] / (n * NEUTRON) - 1
    slices = [
        format_rows(t, INDEX + 5, 1, q1, 0, 0, 0, 0, q7, q7, 1, 7) for t in range(len(temperatures))
    ]
    return {
        "eos.nb": f"5\n{len(n) + 4}\n{format_rows(n)}",
        "eos.t": f"1\n{len(temperatures)}\n{format_rows(temperatures)}",
        "eos.thermo": f"{NEUTRON} 938.272 1\n" + "".join(slices),
    }


@pytest.mark.parametrize("pattern", ["eos.{}.ns", "SFHo.{}", "EOS.{}"])
def test_compose_under_other_names(rows, assert_sfho, tmp_path, pattern):
    for name, text in build_compose_files(rows).items():
        (tmp_path / pattern.format(name[4:])).write_text(text)
    if pattern.endswith(".ns"):
        for name, text in build_compose_files(rows, (0.1, 10)).items():
            (tmp_path / name).write_text(text)
    for name in ("", pattern.format("thermo"), pattern.format("nb")):
        assert_sfho(et.load_eos(tmp_path / name))


def test_compose_as_a_directory_a_file_and_a_zip(rows, assert_sfho, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for name, text in build_compose_files(rows).items():
            archive.writestr(f"SFHo/{name}", text)
        archive.extractall(tmp_path)
    for name in ("download.zip", "SFHo", "SFHo/eos.thermo"):
        assert_sfho(eos := et.load_eos(tmp_path / name))
        assert eos.pressure(N[-2]) == pytest.approx(rows[0][-2], rel=0.01)


@pytest.mark.parametrize("temperatures", [(0.1, 1, 10), (30,)])
def test_a_warm_compose_table_is_refused(rows, tmp_path, temperatures):
    for name, text in build_compose_files(rows, temperatures).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(et.InputError, match=r"finite.temperature"):
        et.load_eos(tmp_path)


def test_a_compose_table_needs_its_own_densities(rows, tmp_path):
    for name, text in build_compose_files(rows).items():
        (tmp_path / name).write_text(text.replace("\n154\n", "\n155\n1e-13\n"))
    with pytest.raises(et.InputError, match="150 rows for the 151 densities"):
        et.load_eos(tmp_path)


def test_three_digits_make_nothing_acausal_and_hide_nothing(tmp_path):
    for name, limit in (("DD2", np.inf), ("APR4", 0.86)):
        pressure, energy, _ = et.load_eos(name).matter(np.geomspace(0.05, 1.5, 900))
        np.savetxt(tmp_path / name, np.c_[pressure, energy], "%.2e")
        assert et.load_eos(tmp_path / name).causal_limit == pytest.approx(limit, rel=0.1)


def test_an_eos_table_needs_its_quantities(rows, assert_sfho, tmp_path):
    n = np.minimum(N, 1.44)
    (tmp_path / "eos.table").write_text(
        format_rows(0.1, n, 0.3, rows[0], 5, rows[1] / n / NEUTRON - 1)
    )
    with pytest.raises(et.InputError, match="columns="):
        et.load_eos(tmp_path / "eos.table")
    assert_sfho(et.load_eos(tmp_path / "eos.table", columns="- n - P - E/m-1"))
    (tmp_path / "eos.quantities").write_text("# counts\n3 0 0\n# indices\n1 2 7\n")
    assert_sfho(et.load_eos(tmp_path))


@pytest.mark.parametrize(
    ("build_text", "cause", "options"),
    [
        (
            lambda p, e: "p e\n" + format_rows(p * MEV_FM3, e * MEV_FM3),
            "`units`",
            {"units": "km^-2"},
        ),
        (lambda p, e: format_rows(p * DYN, e * DYN), "ambiguous", {"units": "cgs"}),
        (lambda p, e: format_rows(1, 2, 3, p, e), "columns=", {"columns": "-,-,-,P,eps"}),
        (lambda p, e: "p[Pa] e[Pa]\n" + format_rows(p, e), "`units`", {"units": "nuclear"}),
        (
            lambda p, e: "P[bar] e\n" + format_rows(p, e),
            "unit of",
            {"columns": "P [MeV fm^-3] eps"},
        ),
        (lambda p, e: "p e eps\n" + format_rows(p, 2 * e, e), "all name", {"columns": "p - e"}),
    ],
)
def test_a_refusal_names_the_option_that_fixes_it(
    rows, assert_sfho, tmp_path, build_text, cause, options
):
    (tmp_path / "t.txt").write_text(build_text(*rows))
    with pytest.raises(et.InputError, match=cause):
        et.load_eos(tmp_path / "t.txt")
    assert_sfho(et.load_eos(tmp_path / "t.txt", **options))


@pytest.mark.parametrize(
    ("build_text", "cause"),
    [
        (lambda p, e: "n rho P\n" + format_rows(N, N * 1.66e15, p * DYN), "ambiguous"),
        (lambda p, e: "p e\n" + format_rows(p, e) + "1 2 3\n", "row 152 has 3 cells"),
        (lambda p, e: "p e\n" + format_rows(p, e) + "2000 3O00\n", "row 152, column 2"),
        (
            lambda p, e: (
                "n p e\n"
                + format_rows(N, p, e)[: -len(format_rows(N, p, e)) // 8].rpartition("\n")[0]
            ),
            "crust-only",
        ),
        (lambda p, e: "1 2\n" * 500_000, "limit"),
        (lambda p, e: "T p e\n" + format_rows(20, p, e), "finite temperature"),
        (lambda p, e: "", "no rows"),
        (lambda p, e: "e p\n[bar] [bar]\n" + format_rows(e, p), "unit of"),
        (
            lambda p, e: (
                "e p\n" + format_rows(e[:99], p[:99]) + "p e\n" + format_rows(p[99:], e[99:])
            ),
            "second header",
        ),
        (
            lambda p, e: format_rows(N[:9], e[:9], p[:9]) + "e p\n" + format_rows(e, p),
            "another table",
        ),
        (lambda p, e: "e p\n1O 2\n" + format_rows(e, p), "row 2"),
    ],
)
def test_other_refusals(rows, tmp_path, build_text, cause):
    (tmp_path / "t.txt").write_text(build_text(*rows), encoding="utf-8")
    with pytest.raises(et.InputError, match=rf"t\.txt: .*{cause}"):
        et.load_eos(tmp_path / "t.txt")


def test_compressed_files_are_limited_and_hold_no_pickles(tmp_path, monkeypatch):
    np.savez(tmp_path / "objects.npz", p=np.array([{}] * 9), e=np.arange(9))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"1 2\n" * 999)[:-20])
    for name, cause in (("objects.npz", "plain"), ("cut.gz", "damaged")):
        with pytest.raises(et.InputError, match=cause):
            et.load_eos(tmp_path / name)
    for module in (load, compose):
        monkeypatch.setattr(module, "LIMITS", module.LIMITS._replace(bytes=1000))
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"1 2\n" * 999))
    np.savez_compressed(tmp_path / "big.npz", p=np.ones(999), e=np.ones(999))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("eos.thermo", "")
        archive.writestr("eos.nb", "1\n" * 999)
    for name in ("big.gz", "big.npz", "big.zip"):
        with pytest.raises(et.InputError, match="over the limit"):
            et.load_eos(tmp_path / name)


@pytest.mark.parametrize("at", [100, -150])
def test_an_npz_that_lost_some_bytes_is_refused(rows, tmp_path, at):
    np.savez(path := tmp_path / "t.npz", p=rows[0], e=rows[1])
    path.write_bytes(path.read_bytes()[:at] + path.read_bytes()[at + 4 :])
    with pytest.raises(et.InputError, match="damaged"):
        et.load_eos(path)


@given(st.sampled_from(KINDS), st.integers(0, 4000), st.integers(0, 60), st.text(max_size=6))
def test_damage_never_crashes(rows, tmp_path_factory, kind, at, cut, insert):
    text, path = build_formats(*rows)[kind], tmp_path_factory.getbasetemp() / "damaged"
    path.write_text(text[:at] + insert + text[at + cut :], encoding="utf-8")
    try:
        assert np.isfinite(et.load_eos(path).segments).all()
    except et.InputError as error:
        assert str(error).startswith(str(path))
