import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eos_tov as et
from eos_tov.digits import format_interval
from eos_tov.results.typesetting import Table, build_text_cell, escape_latex, format_latex_table

STORED = Path(__file__).parents[2] / "stored"
LABEL = "=a_b$ & {x} \\input ~^%#<>|\n[Λ] Müller 中"


@pytest.fixture(scope="module")
def result():
    merger = et.Merger.from_errors(
        "[GW]", chirp_mass=1.19, mass_ratio=0.85, mass_ratio_err=0.1, lambda_tilde=400,
        lambda_tilde_err=200,
    )  # fmt: skip
    rows = [
        et.Observation.from_errors("*A_1&B", mass=1.4, mass_err=0.1, radius=12, radius_err=1),
        et.Observation.from_errors("top", mass=2.6, mass_err=0.1, kind="max_mass_upper_bound"),
    ]
    data = et.Observations(rows, mergers=[merger], pqcd=True)
    return et.fit(data, prior="polytrope", members=200, interval=90, leave_one_out=True)


@pytest.fixture(scope="module")
def report(result):
    return et.report({LABEL: result, "old": STORED / "result-3.h5"}, masses=[1.6, 2.8], interval=68)


def test_every_format_has_the_quantiles_of_the_samples(result, report):
    radius = et.solve_family(result.eos, rtol=1e-6).at_mass(1.6, twin=0).radius
    expected = np.nanquantile(radius, [0.5, 0.16, 0.84], method="weibull")
    keys = "median", "lower", "upper"
    column, old = json.loads(report.format("json"))["results"]
    interval = column["quantities"]["radius_1p6_km"]
    assert [interval[x] for x in keys] == pytest.approx(expected, abs=2e-3)
    frame = pd.read_csv(io.StringIO(report.format("csv")), index_col="quantity")
    row = frame.loc["radius_1p6_km", [f"{x}[{LABEL}]" for x in keys]]
    assert list(row) == pytest.approx(expected, abs=2e-3)
    assert frame.loc["log_evidence", "median[old]"] == pytest.approx(old["log_evidence"])
    assert all(x[0].isalpha() for x in (*frame.index, *frame.columns))
    text = re.search(r"R1\.6 \(km\) +(\S+) -(\S+) \+(\S+)", report.format("text")).groups()
    median, minus, plus = map(float, text)
    assert [median, median - minus, median + plus] == pytest.approx(expected, abs=0.1)
    assert "${}_{{-{}}}^{{+{}}}$".format(*text) in report.format("latex")


def test_sources_are_listed_only_as_posterior_draws(result, report):
    column, old = report.summary()["results"]
    star, merger = column["sources"]
    members = result.members
    assert star["central_density_nsat"]["median"] == pytest.approx(
        np.median(members.source_central_density[:, 0]) / 0.16
    )
    assert merger["companion_mass_msun"]["median"] < merger["mass_msun"]["median"]
    assert not old["sources"] and "no posterior draws" in old["warnings"][-1]
    assert not et.load_result(STORED / "result-3.h5").to_dataframe().filter(like="source_").size


def test_caveats_and_citations_follow_the_fits(result, report):
    summary = report.summary()
    missing = (et.load_result(STORED / "result-3.h5").members.max_mass < 2.8).mean()
    assert f"{missing:.0%} of the samples have no star of 2.8" in summary["results"][1]["notes"][0]
    assert summary["results"][0]["quantities"]["radius_2p8_km"] is None
    assert "no Bayes factor" in summary["notes"][0]
    cited = " ".join(x["reference"] for x in summary["citations"])
    assert all(x in cited for x in ("Read,", "Douchin & Haensel (2001)", "Komoltsev", "Silva"))
    assert not any(x in cited for x in ("Lindblom", "Koehn", "Typel"))
    twice = et.report([result, result]).summary()
    assert twice["interval"] == 90 and not twice["notes"]
    assert "Douchin" not in et.report(STORED / "result-3.h5").format("text")  # quark stars


def test_latex_is_well_formed(report):
    latex = report.format("latex")
    assert latex.isascii() and r"\input" not in latex
    code = re.sub(r"\\[^a-zA-Z]", " ", re.sub(r"(?m)^%.*", "", latex))
    assert not re.search(r"[%#]", code)
    for line in code.splitlines():
        depth = np.cumsum([(x == "{") - (x == "}") for x in line + " "])
        assert depth.min() >= 0 and depth[-1] == 0 and line.count("$") % 2 == 0
        assert not re.search(r"[_^]|^[\[*]", "".join(line.split("$")[::2]))
    tables = re.findall(r"\\begin\{tabular\}\{(\w+)\}\n(.*?)\\end\{tabular\}", code, re.DOTALL)
    assert len(tables) == 3
    for columns, body in tables:
        rows = [row for row in body.splitlines() if row != r"\hline"]
        assert {row.count("&") + 1 for row in rows} == {len(columns)}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(report, tmp_path):
    cells = [build_text_cell(chr(code)) for code in (*range(1, 0x400), 0x2212, 0x1F600)]
    lines = format_latex_table(Table("Characters", cells[:2], [[x, x] for x in cells]))
    body = report.format("latex") + "\n".join(lines)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "-interaction=batchmode", "a.tex"]
    assert subprocess.run(command, cwd=tmp_path, timeout=60).returncode == 0


def test_escapes():
    assert escape_latex("Λ_1 50% ü\\") == r"$\Lambda$\_1 50\% \"{u}\textbackslash{}"


@pytest.mark.parametrize(
    ("values", "errors", "expected"),
    [
        ((11.713, 10.914, 12.586), (0.011, 0.018, 0.028), ("11.7", "0.8", "0.9")),
        ((311.2, 188.7, 507.1), (2, 2, 7), ("310", "120", "200")),
        ((11.23, 9.1, 12.54), (0.05, 0.4, 0.1), ("11.2", "2", "1.3")),
        ((0.91, 0.62, 0.91 + 1e-9), (0.01, 0.01, 0), ("0.91", "0.29", "0.00")),
        ((12.3456789, 11.2, 13.1), (0, 0, 0), ("12.35", "1.15", "0.75")),
    ],
)
def test_intervals_keep_only_supported_digits(values, errors, expected):
    interval, errors = (
        dict(zip(("median", "lower", "upper"), x, strict=True)) for x in (values, errors)
    )
    assert format_interval({**interval, "monte_carlo_errors": errors}) == expected


def test_pandas_and_arviz_hold_the_same_samples(result):
    frame, tree = result.to_dataframe(["lambda_1p6"]), result.to_arviz(["lambda_1p6"])
    posterior = tree["posterior"]
    assert posterior["lambda_1p6"].dims == ("chain", "draw")
    np.testing.assert_array_equal(posterior["lambda_1p6"][0], frame["lambda_1p6"])
    np.testing.assert_array_equal(posterior["gamma_fraction"][0, :, 2], frame["gamma_fraction_2"])
    lighter = posterior["source_companion_mass_msun"].sel(source="[GW]")[0]
    np.testing.assert_array_equal(lighter, frame["source_companion_mass_msun[[GW]]"])
    total = tree["log_likelihood"]["terms"].sum("term")[0]
    np.testing.assert_allclose(total, frame["log_likelihood"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masses": [14]}, "`masses` must be numbers from 0.2"),
        ({"masses": "heavy"}, "`masses`"),
        ({"densities": [np.nan]}, "`densities`"),
        ({"quantities": ["radius"]}, "unknown quantity"),
        ({"labels": ["a", "b"]}, "`labels`"),
        ({"interval": 100}, "`interval`"),
    ],
)
def test_bad_options_are_refused(result, options, message):
    with pytest.raises(et.InputError, match=message):
        et.report(result, **options)


def test_a_failed_fit_is_refused(result):
    failed = replace(result, diagnostics=result.diagnostics._replace(converged=False))
    with pytest.raises(et.InputError, match="failed fit"):
        et.report(failed)
