import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eos_tov import compiled
from eos_tov.solver.cpu import solve_rows

REPOSITORY = Path(__file__).parents[2]
PRINT_VERSION = """
import sys
from eos_tov import compiled
print(compiled.__file__, compiled.get_code_version(), sep="\\n")
assert not {"tensorflow", "keras", "eos_tov.nn"} & sys.modules.keys()
"""


@pytest.fixture
def wheel_layout(tmp_path):
    """A copy of the package with every subpackage under one directory, as a wheel installs it."""
    root, ignore = tmp_path / "eos_tov", shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "eos_tov", root, ignore=ignore)
    for package in ("nn", "cli", "bench", "examples"):
        shutil.copytree(REPOSITORY / package, root / package, ignore=ignore)
    return root


def read_code_version(root):
    environment = os.environ | {"PYTHONPATH": str(root.parent)}
    command = [sys.executable, "-P", "-c", PRINT_VERSION]
    file, version = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert Path(file).parent == root
    return version


def test_code_version_lists_every_module_and_weight_file(wheel_layout):
    files = [
        file for suffix in ("py", "pyi", "keras") for file in wheel_layout.rglob(f"*.{suffix}")
    ]
    expected = {file.relative_to(wheel_layout).as_posix() for file in files}
    assert compiled.list_package_sources().keys() == expected
    assert {"nn/emulator.py", "nn/weights/default.keras", "api/emulators.py"} <= expected


def test_code_version_is_independent_of_layout_and_line_endings(wheel_layout):
    for file in wheel_layout.rglob("*.py"):
        file.write_bytes(re.sub(rb"\r?\n", b"\r\n", file.read_bytes()))
    (wheel_layout / "._units.py").write_bytes(b"metadata of a file manager")
    assert read_code_version(wheel_layout) == compiled.get_code_version()


@pytest.mark.parametrize("name", ["api/emulators.py", "nn/emulator.py", "nn/weights/default.keras"])
def test_code_version_changes_with_a_file(wheel_layout, name):
    with (wheel_layout / name).open("ab") as file:
        file.write(b"#")
    assert read_code_version(wheel_layout) != compiled.get_code_version()


def test_digest_depends_on_names_and_binary_content_but_not_on_order(tmp_path):
    first, second = tmp_path / "first.keras", tmp_path / "second.keras"
    first.write_bytes(b"\r\n")
    second.write_bytes(b"\n")
    digest = compiled.compute_digest({"a": first, "b": second})
    assert digest == compiled.compute_digest({"b": second, "a": first})
    assert digest != compiled.compute_digest({"a": second, "b": first})
    assert digest != compiled.compute_digest({"a": first, "c": second})


def test_cache_key_covers_every_file_with_kernel_code():
    names = [
        name
        for name, path in compiled.list_package_sources().items()
        if re.search(rb"(?m)^@(device_function|kernel)", path.read_bytes())
    ]
    assert len(names) > 5
    assert all(name in compiled.list_kernel_sources(name.split("/")[0]) for name in names)
    key = compiled.compute_digest(compiled.list_kernel_sources("solver"))
    assert key in solve_rows._cache._impl.filename_base


def test_cache_key_of_another_package_adds_only_its_own_files():
    shared, extended = (compiled.list_kernel_sources(x).keys() for x in ("solver", "datasets"))
    top_level = {name.split("/")[0] for name in shared}
    assert top_level == {"compiled.py", "units.py", "defaults.py", "eos", "solver"}
    assert shared < extended and {name.split("/")[0] for name in extended - shared} == {"datasets"}
