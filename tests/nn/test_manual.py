"""The snippets of the pages on derivatives and on the emulator, which hold their own checks."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["derivatives.md", "emulator.md"])
def test_snippets_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    snippets = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(snippets) == 3
    exec("".join(snippets), {})
