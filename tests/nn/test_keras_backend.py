import os
import subprocess
import sys

import pytest

PREDICT = """
import os, eos_tov as et
emulator = et.load_emulator("wavenet")
assert emulator.predict(et.load_eos("SLy-pp").pressure(emulator.density)).mass.max() > 1.9
print(os.environ.get("KERAS_BACKEND"))
"""
# A stub, since no other backend is installed.
PREIMPORT = """
import sys, types, eos_tov as et
et.load_emulator()
assert "keras" not in sys.modules
sys.modules["keras"] = types.SimpleNamespace(backend=types.SimpleNamespace(backend=lambda: "jax"))
try:
    et.load_emulator("wavenet")
except et.EosTovError as error:
    print(error)
"""


def run_script(script, **variables):
    environment = {name: x for name, x in os.environ.items() if name != "KERAS_BACKEND"}
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.mark.parametrize("variables", [{"KERAS_BACKEND": "jax"}, {}], ids=["variable", "file"])
def test_another_configured_backend_is_ignored_and_left_unchanged(tmp_path, variables):
    configuration = tmp_path / "keras.json"
    configuration.write_text('{"backend": "torch"}')
    output = run_script(PREDICT, KERAS_HOME=str(tmp_path), **variables)
    assert output == variables.get("KERAS_BACKEND", "None")
    assert configuration.read_text() == '{"backend": "torch"}'


def test_only_keras_networks_import_keras_and_refuse_another_backend():
    assert "already imported with the jax backend" in run_script(PREIMPORT)
