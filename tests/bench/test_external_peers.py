import sys

import numpy as np
import pytest

import eos_tov as et
from eos_tov import units
from eos_tov.bench.peers.external import inspect_peer_environment
from eos_tov.bench.workloads import build_polytrope_workload

# Returns its inputs as the star, so that the test can check their transfer and units.
REPRIMAND_STUB = """
import sys
from types import SimpleNamespace as Record

print("a banner on stdout")
make_eos_barotr_pwpoly = lambda scale, breaks, gammas, max_rho: gammas[-1]

def star_acc_simple(acc_tov, acc_deform):
    assert acc_tov > 0, "accuracy must be positive"
    return acc_tov

def get_tov_properties(gamma, rho, accuracy):
    assert not {"eos_tov", "numba"} & sys.modules.keys()
    return Record(grav_mass=rho, circ_radius=accuracy, deformability=Record(lambda_tidal=gamma))
"""


@pytest.fixture
def environment(tmp_path, monkeypatch):
    (tmp_path / "pyreprimand.py").write_text(REPRIMAND_STUB)
    (metadata := tmp_path / "reprimand-9.9.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: reprimand\nVersion: 9.9\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return inspect_peer_environment(sys.executable)


def test_peer_receives_the_workload_and_returns_its_stars(environment):
    (peer,), workload = environment.peers, build_polytrope_workload(2, seed=0)
    assert (peer.name, environment.versions) == ("RePrimAnd", {"reprimand": "9.9"})
    rho, accuracy, gamma = environment.measure_peer(peer, workload, 1e-3, repeats=1).stars
    density_scale = units.BARYON_MASS * units.SOLAR_MASS_KM**2 / units.PER_KM2
    np.testing.assert_allclose(rho, workload.density * density_scale)
    np.testing.assert_allclose(accuracy, 1e-3 * units.SOLAR_MASS_KM)
    np.testing.assert_allclose(gamma[:, 0], workload.parameters[:, 3])


def test_peer_failure_is_reported_with_its_cause(environment):
    with pytest.raises(et.EosTovError, match=r"status 1.*accuracy must be positive"):
        environment.measure_peer(environment.peers[0], build_polytrope_workload(1, 0), 0, repeats=1)


def test_missing_interpreter_or_one_without_peers_raises(tmp_path):
    with pytest.raises(et.InputError, match="`peer_python` must be a Python"):
        et.run_benchmarks(peer_python=tmp_path / "python")
    with pytest.raises(et.InputError, match="none of jesterTOV, reprimand"):
        et.run_benchmarks(peer_python=sys.executable)
