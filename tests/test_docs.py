"""The manual's commands and snippets run, in order, in an empty directory."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import eos_tov as et
from eos_tov.cli.main import app

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def read_code_blocks(page, language):
    matches = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert len(matches) >= 3
    return matches


@pytest.mark.parametrize("page", ["commands.md", "walkthrough.md"])
def test_commands(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    for line in "".join(read_code_blocks(page, "sh")).splitlines():
        outcome = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert outcome.exit_code == 0, (line, outcome.stderr)


def test_commands_too_long_to_run_at_least_parse():
    commands, text = typer.main.get_command(app).commands, "".join(p.read_text() for p in PAGES)
    lines = re.findall(r"^    (?:uv run )?eos-tov (.*)", text, re.MULTILINE)
    examples = [re.search(r"Example: eos-tov ([^&\n]*)", c.help)[1] for c in commands.values()]
    assert len(lines) > 8
    for name, *arguments in map(shlex.split, lines + examples):
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(read_code_blocks("python.md", "python")), names)
    assert names["stars"].mass.shape == (100, 32)


def test_the_snippets_of_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(read_code_blocks("report.md", "python")), names)
    assert "radius_1p8_km" in names["frame"] and (tmp_path / "table.tex").exists()


def test_the_api_reference_has_every_name_and_only_real_members():
    listed = set()
    for first, second in re.findall(r"^\| (`.*?) \| (.*) \|$", (DOCS / "api.md").read_text(), re.M):
        for name, parameters in re.findall(r"`(\w+)(?:\((.*?)\))?`", first):
            listed.add(name)
            public = getattr(et, name)
            if parameters:
                assert set(parameters.split(", ")) <= set(inspect.signature(public).parameters)
            elif not issubclass(public, Exception):
                members = {*dir(public), *getattr(public, "__dataclass_fields__", ())}
                assert set(re.findall(r"`(\w+)`", second)) <= members, name
    assert listed == set(et.__all__)


def test_the_figures_of_the_paper(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sys.argv", ["", str(tmp_path / "new"), "--members", "20", "--steps", "100"]
    )
    runpy.run_path(DOCS.parent / "examples" / "paper_figures.py", run_name="__main__")
    assert len(list((tmp_path / "new").glob("figure-*.png"))) == 11
