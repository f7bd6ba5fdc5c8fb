import json
import os
from importlib.util import find_spec

import pytest
from typer.testing import CliRunner

from eos_tov.bench.peers import EXTERNAL_PEERS, LAL, PEERS
from eos_tov.cli.bench import _render
from eos_tov.cli.main import app
from eos_tov.cli.output import show

# An environment with both jester and RePrimAnd.
PEER_PYTHON = os.environ.get("EOS_TOV_PEER_PYTHON")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    figure = tmp_path_factory.mktemp("bench") / "bench.png"
    arguments = ["bench", "--count", "1", "--plot", str(figure), "--json"]
    arguments += ["--peer-python", PEER_PYTHON] if PEER_PYTHON else []
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert figure.stat().st_size > 20_000
    return json.loads(result.stdout)


def test_solver_error_scales_with_rtol(report):
    for row in report["solver"]["polytropes"]:
        if row["solver"] == "eos-tov":
            rtol = float(row["setting"].split()[1])
            assert rtol / 100 < row["max_relative_error"]["mass"] < rtol


@pytest.mark.parametrize("workload", ["polytropes", "tables"])
@pytest.mark.parametrize("peer", PEERS + EXTERNAL_PEERS, ids=lambda peer: peer.name)
def test_peer_agrees_and_is_matched_at_equal_or_better_accuracy(report, peer, workload):
    rows = report["solver"][workload]
    peer_rows = [row for row in rows if row["solver"] == peer.name]
    if not (PEER_PYTHON if peer in EXTERNAL_PEERS else find_spec(peer.module)):
        assert not peer_rows and peer.name in report["missing_peers"]
        return
    best = peer_rows[-1]["max_relative_error"]
    assert max(best["mass"], best["radius"]) < 3e-4 and best["lambda"] < 0.05
    peer_rows.sort(key=lambda row: row["us_per_star"])
    own_row = next(
        x for x in rows if (x["setting"], x["threads"]) == (peer_rows[0]["matched_by"], 1)
    )
    limits = peer_rows[0]["max_relative_error"]
    assert all(own_row["max_relative_error"][key] <= limits[key] for key in limits)
    assert peer_rows[0]["speed_up"] == pytest.approx(
        peer_rows[0]["us_per_star"] / own_row["us_per_star"]
    )


def test_table_curve_is_more_accurate_than_lalsimulation(report):
    arrays, _, tight, file, *peer = (row["max_relative_error"] for row in report["curve"]["table"])
    assert len(peer) == LAL.is_installed and arrays == pytest.approx(file, rel=0.2)
    assert all(tight[key] < limits[key] for limits in peer for key in limits)


def test_shipped_emulators_are_timed_for_values_and_gradients(report):
    assert [x["architecture"] for x in report["emulators"]] == ["moments", "wavenet"]
    for emulator in report["emulators"]:
        for row in emulator["rows"]:
            ratio = row["solver_us_per_eos"] / row["emulator_us_per_eos"]
            assert row["speed_up"] == pytest.approx(ratio)
        # The network and the finite differences are independent, so each checks the other.
        assert all(errors["along_prior"] < 0.05 for errors in row["errors"].values())


def test_output_lists_missing_peers_and_speedups_below_one(report, capsys):
    report["emulators"][0]["rows"][0]["speed_up"] = 0.0123
    show({**report, "missing_peers": ["jester"]}, _render, False)
    output = capsys.readouterr().out
    assert "Not installed: jester" in output and " 0.0123" in output and "\x1b" not in output
