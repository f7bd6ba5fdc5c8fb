import re
from contextlib import nullcontext

import pytest

import eos_tov as et
from eos_tov.observations.model import Observation

HEADER = "name,mass,mass_err,radius,radius_err\n"
CLEAN = HEADER + "A,1.4,0.1,12.5,0.8\nB,2.08,0.07,,\n"
EXPECTED = (Observation("A", 1.4, 0.1, 0.1, 12.5, 0.8, 0.8), Observation("B", 2.08, 0.07, 0.07))


@pytest.fixture
def read_list(tmp_path):
    def load(text):
        (tmp_path / "obs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return et.load_observations(tmp_path / "obs.csv")

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "   "),
        CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace(",,", ",NaN,n/a"),
        CLEAN.replace("1.4", '"1,4"'),
        CLEAN.upper(),
        "\ufeff" + CLEAN,
        "# " + CLEAN,
        "Mass, radius and errors of pulsars,,,,\n\n" + CLEAN,
        "# name,mass,mass_err,radius,radius_err\n" + CLEAN + "# C,1,1,1,1\n",
        CLEAN.replace(HEADER, HEADER + ",Msun,Msun,km,km\n"),
        CLEAN.replace(HEADER, "Source,M,dM,R,dR\n"),
        CLEAN.replace(HEADER, "Star,Mass [M_sun],eMass,Radius (km),eRad\n"),
        CLEAN.replace(HEADER, "name,M/M☉,σ_M,radius_km,Radius error (km)\n"),
        "radius_err,radius,mass_err,mass,name\n0.8,12.5,0.1,1.4,A\n,,0.07,2.08,B\n",
        HEADER[:-1] + ',note\nA,1.4,0.1,12.5,0.8,"two\nlines"\nB,2.08,0.07,,,x\n',
        CLEAN.encode("utf-16"),
        CLEAN.replace("B,", HEADER + "B,"),
        CLEAN.replace("0.07,,", "0.07,, # radio timing"),
        CLEAN.replace("radius,", "radius (m),").replace("12.5,0.8", "12500,800"),
        "# Errors reach the 16% and 84% quantiles, so 68% or 1 sigma\n" + CLEAN,
        CLEAN.replace("B,", "# mass only: no radius for this pulsar in the source table\nB,"),
        "name,M,R_eq (km)\nA,1.4 ± 0.1,12.5 +/- 0.8\nB,2.08(7),\n".encode("cp1252"),
        "name mass radius\nA 1.4 ± 0.1 12.5 ± 0.8\nB 2.08 ± 0.07 -\n",
        "name,M,err,R,err\nA,1.4,0.1,12.5,0.8\nB,2.08,0.07,,\n",
        "| name | M | R |\n|---|---|---|\n| A | 1.4±0.1 | 12.5±0.8 km |\n| B | 2.08±0.07 | |\n",
        r"""\begin{tabular}{lcc}
        Source & $M$ ($M_\odot$) & $R$ (km) \\ \hline
        A & $1.4 \pm 0.1$ & $12.5^{+0.8}_{-0.8}$ \\
        B & $2.08_{-0.07}^{+0.07}$ & -- \\
        \end{tabular}""",
        ("Étoiles\n" + CLEAN).encode("cp1252"),
    ],
)
def test_files_as_people_save_them(read_list, text):
    assert read_list(text).rows == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no stars"),
        (CLEAN + "Average,1.74,0.085,12.5,0.8\n", "row 4.*summarizes"),
        ("A,1.4,0.1,12,1\n", "no header"),
        ("name,mass,mass_err,radius\nA,1.4,0.1,12\n", "row 2.*needs either radius_err"),
        ("name,mass_err,radius,radius_err\nA,0.1,12,1\n", "row 1: the column mass is"),
        ("name,mass,mass_err,size,dsize\nA,1.4,0.1,12,1\n", "'size' may be a radius"),
        (CLEAN.replace("0.07", "-0.07"), r"row 3 \(B\): mass_err is negative"),
        (CLEAN.replace("0.8", "0"), "row 2.*must be positive"),
        (CLEAN.replace("12.5", "12500"), "row 2.*metres"),
        (CLEAN.replace("0.8", "800"), "row 2.*more than the radius"),
        (CLEAN.replace("radius,", "radius (ft),"), "not one of km"),
        (CLEAN.replace("12.5", ""), "row 2.*radius is missing"),
        (CLEAN.replace("1.4", "inf"), "row 2.*not a plain number"),
        (CLEAN.replace("1.4", "1,4"), "row 2: 6 cells under 5"),
        (CLEAN.replace("A,", '"A,'), "row 2: a quote"),
        (CLEAN.replace("name,", "M,"), "both mean mass"),
        (HEADER[:-1] + ",corelation\nA,1.4,0.1,12,1,0.5\n", "Rename it correlation"),
        (HEADER[:-1] + ",correlation\nA,1.4,0.1,12,1,1\n", "between -1 and 1"),
        (CLEAN.replace("A,", "PSR J0740+6620,").replace("B,", "j0740,"), "rows 2 and 3"),
        (HEADER + "".join(f"s{i},1.4,0.1,12,1\n" for i in range(1001)), "limit of 1,000"),
        ("name,mass,mass_err\nC,2.0,0.1\n\n" + CLEAN, "row 2 lies above the header"),
        (CLEAN + "name,radius,radius_err,mass,mass_err\nC,12,1,1.4,0.1\n", "second header"),
        ("name,file,kind\nC,c.txt,samples\n" + CLEAN, "row 2 lies above the header"),
        ("name,M,dM,kind\nA,2.3,0.05,lower limit\n", "other limits and kinds"),
        ("name,M,dM,note\nA,2.3,0.05,an upper bound\n", "marked as a limit"),
        ("M,dM\n#DIV/0!,0.1\n1.4,0.1\n", "row 2.*not a plain number"),
        (CLEAN + "# name,mass,radius_err,radius,mass_err\nC,2,0.9,12,0.1\n", "second header"),
        ("C,2.08(7)\n" + CLEAN, "row 1 lies above the header"),
        ("name,M\nA,< 2.3\n", "is a limit"),
        ("name,M,dM,Req_fit\nA,1.4,0.1,11.7 ± 0.8\n", "may be a radius"),
        ("name,M,dM,weight\nA,1.4,0.1,2\n", "cannot be weighted"),
        ("name,M,dM,M_sys\nA,1.4,0.1,0.2\n", "systematic"),
        ("M,dM,set\n1.4,0.1,a\n1.5,0.1,a\n1.6,0.1,b\n", "into groups"),
        ("M,dM,prob\n1.4,0.1,0.9\n1.5,0.1,0.9\n", "confidence level"),
        ("name,M,dM\nA,1.4 ± 0.1,0.2\n", "both in its cell"),
        ("name,M,dM-,dM+\nA,1.4,0.1,-0.2\n", "negative"),
        (CLEAN + "#" * 1_000_000, "limit of 1,000,000 bytes"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_faults_name_row_and_cause(read_list, text, cause):
    with pytest.raises(et.InputError, match=cause):
        read_list(text)


def test_asymmetric_and_correlated_errors_survive_saving(example, tmp_path):
    observations = et.load_observations(example)
    assert observations.rows[0][1:8] == (1.40, 0.12, 0.13, 11.71, 0.83, 0.88, 0.88)
    observations.save(tmp_path / "again.csv")
    assert et.load_observations(tmp_path / "again.csv").rows == observations.rows


def test_a_name_is_never_a_formula_or_a_terminal_code(read_list, tmp_path):
    observations = read_list(CLEAN.replace("A,", "=1+1\x1b[2J,"))
    observations.save(tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text().splitlines()[1].startswith("'=1+1 [2J,")


def test_a_typed_table_from_the_field(reference_data):
    rows = et.load_observations(
        reference_data / "observations/tables/gaussian_six_sources.csv"
    ).rows
    assert len(rows) == 6
    assert rows[-1] == Observation("ωCen", 1.23, 0.38, 0.38, 9.80, 1.76, 1.76)


@pytest.mark.parametrize(
    "header", ["name,M,+dM,-dM,R,+dR,-dR,MR_corr", "name,M,dM+,dM-,R,R_plus,R_minus,corr"]
)
def test_signed_headings(read_list, header):
    (row,) = read_list(f"{header}\nA,2.08,.06,.07,13.7,2.6,1.5,0.3\n").rows
    assert row[1:8] == (2.08, 0.07, 0.06, 13.7, 1.5, 2.6, 0.3)


def test_masses_alone_may_have_notes(read_list):
    assert read_list("name,M,dM,coverage\nB,2.08,0.07,radio timing\n").rows == EXPECTED[1:]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("PSR J0740+6620", "J0740+6620 (radio)", True),
        ("PSRJ0740+6620", "MSP J0740+66", True),
        ("omega Cen", "OmegaCen", True),
        ("J0737-3039A", "J0737-3039 B", False),
        ("J1748-2446ad", "J1748-2021B", False),
        ("M13", "M30", False),
        ("4U 1702", "4U 1702-429", True),
        ("PSR J0740+6620", "0740+6620", True),
        ("SAX J1748.9-2021", "J1748-2021", True),
        ("Riley 2019", "Miller 2019", False),
    ],
)
def test_one_star_under_two_names(read_list, first, second, same):
    text = CLEAN.replace("B,", f"{second},").replace("\nA,", f"\n{first},")
    with pytest.raises(et.InputError, match="count twice") if same else nullcontext():
        assert len(read_list(text)) == 2


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1.44^{+0.15}_{-0.14}", (1.44, 0.14, 0.15)),
        ("1.44 −0.14 +0.15", (1.44, 0.14, 0.15)),
        ("1.44 (+0.15/-0.14)", (1.44, 0.14, 0.15)),
        ("1,44 +- 0,15", (1.44, 0.15, 0.15)),
        ("1.908(16)", (1.908, 0.016, 0.016)),
        ("1.90(0.16)", (1.9, 0.16, 0.16)),
    ],
)
def test_errors_within_a_cell(read_list, cell, expected):
    assert read_list(f"name;mass\nA;{cell}\n").rows[0][1:4] == expected


@pytest.mark.parametrize(
    "text",
    [
        "M,M_minus,M_plus,R,R_minus,R_plus\n1.52,-0.10,+0.11,12.3,-0.7,0.9\n",
        "# run, R, sig+, sig-, M, sig+, sig-, paper\n# km, km, km, Mo, Mo, Mo\n"
        "1, 12.3, 0.9, 0.7, 1.52, 0.11, 0.10, x\n",
        "# M sigma_up sigma_do R sigma_up sigma_do\n1.52 0.11 0.10 12.3 0.9 0.7\n",
    ],
)
def test_signed_errors_and_errors_after_each_quantity(read_list, text):
    assert read_list(text).rows[0][1:7] == (1.52, 0.10, 0.11, 12.3, 0.7, 0.9)


@pytest.mark.parametrize(
    ("text", "sigmas"),
    [
        ("M,dM (90%)\n1.4,0.2\n", 1.644854),
        ("M,M_2sigma\n1.4,0.2\n", 2),
        ("M,M_err_95\n1.4,0.2\n", 1.959964),
        ("M [Msun; 2 sigma],name\n1.4 ± 0.2,A\n", 2),
        ("M,dM\nMsun,(90%)\n1.4,0.2\n", 1.644854),
        ("M,dM,CL\n1.4,0.2,0.9\n", 1.644854),
        ("# 95% in the paper\nM,dM,level\n1.4,0.2,68%\n", 1),
    ],
)
def test_a_stated_level_scales_the_errors(read_list, text, sigmas):
    assert read_list(text).rows[0].mass_err_plus == pytest.approx(0.2 / sigmas)


@pytest.mark.parametrize(
    ("text", "sigmas"),
    [
        ("# Errors are 95% credible intervals\nM,dM\n1.4,0.2\n", 1.959964),
        ("Masses with two-sigma errors\nM,dM\n1.4,0.2\n", 2),
        ("M,dM,note\n1.4,0.2,90% CI\n", 1.644854),
        ("M,dM\n1.4,0.2\n# CL = 0.9\n", 1.644854),
    ],
)
def test_a_level_in_a_comment_is_refused_until_stated(read_list, tmp_path, text, sigmas):
    with pytest.raises(et.InputError) as refusal:
        read_list(text)
    level = re.search('confidence_level="(.*?)"', str(refusal.value))[1]
    (row,) = et.load_observations(tmp_path / "obs.csv", confidence_level=level).rows
    assert row.mass_err_minus == pytest.approx(0.2 / sigmas)
