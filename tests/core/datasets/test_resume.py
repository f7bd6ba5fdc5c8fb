import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import h5py
import numba
import numpy as np
import pytest

import eos_tov as et
from eos_tov.bench.timing import limit_solver_threads
from eos_tov.datasets import workers, writer

COUNT, OPTIONS = 3000, {"prior": "polytrope", "seed": 5}


def assert_identical(path, other):
    np.testing.assert_equal(et.load_dataset(path)._asdict(), et.load_dataset(other)._asdict())
    assert not path.with_name(f"{path.name}.partial").exists()


@pytest.fixture(scope="module")
def reference_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "d.h5"
    et.build_dataset(path, COUNT, **OPTIONS)
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "d.h5"


def interrupt_build(out, stage, calls, error=KeyboardInterrupt):
    stages = []

    def progress(name, process, total):
        stages.append(name)
        if stages.count(stage) == calls:
            raise error

    with pytest.raises((KeyboardInterrupt, OSError)) as raised:
        et.build_dataset(out, COUNT, chunk_size=400, progress=progress, **OPTIONS)
    assert "`resume=True`" in raised.value.__notes__[0]
    assert not out.exists()


@pytest.mark.parametrize(("threads", "chunk_size"), [(1, 3000), (1, 77), (None, 1000)])
def test_data_are_independent_of_threads_and_chunk_size(reference_path, out, threads, chunk_size):
    with limit_solver_threads(threads or numba.get_num_threads()):
        et.build_dataset(out, COUNT, chunk_size=chunk_size, **OPTIONS)
    assert_identical(out, reference_path)


@pytest.mark.parametrize(("stage", "calls"), [("Solving", 1), ("Solving", 4), ("Writing", 1)])
def test_resume_after_a_full_disk_at_any_point(reference_path, out, monkeypatch, stage, calls):
    monkeypatch.setattr(writer, "_STARS_PER_STRIPE", 1000)
    interrupt_build(out, stage, calls, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(et.InputError, match="unfinished"):
        et.load_dataset(out)
    assert not any(map(h5py.is_hdf5, out.with_name("d.h5.partial").iterdir()))
    et.build_dataset(out, COUNT, resume=True, **OPTIONS)
    assert_identical(out, reference_path)


@pytest.mark.parametrize(("damage", "intact_count"), [(None, 5), ("rows", 2), ("journal", 4)])
def test_resume_starts_at_the_first_damaged_chunk(reference_path, out, damage, intact_count):
    interrupt_build(out, "Solving", 5)
    directory, expected = out.with_name("d.h5.partial"), et.load_dataset(reference_path)
    if damage == "rows":
        row = expected.pressure[np.searchsorted(expected.draw, 900)].tobytes()
        path = directory / "unfinished"
        path.write_bytes(path.read_bytes().replace(row, bytes(len(row))))
    elif damage == "journal":
        (directory / "journal").write_bytes((directory / "journal").read_bytes()[:-3])
    stages = []
    options = OPTIONS | {"chunk_size": 400, "progress": lambda stage, *_: stages.append(stage)}
    et.build_dataset(out, COUNT, resume=True, **options)
    assert stages.count("Solving") == 8 - intact_count
    assert_identical(out, reference_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_each_byte_is_written_once(reference_path, out):
    def count_written_bytes():
        return int(re.search(r"wchar: (\d+)", Path("/proc/self/io").read_text())[1])

    before = count_written_bytes()
    et.build_dataset(out, COUNT, **OPTIONS)
    written, data = count_written_bytes() - before, et.load_dataset(out)
    assert written < 1.05 * sum(x.nbytes for x in (*data[:-2], *data.parameters.values()))


def test_more_than_64_threads_work_at_once_and_results_keep_their_order():
    barrier = threading.Barrier(100)
    with ThreadPoolExecutor(100) as executor:
        results = workers.Workers(executor, lambda: 100).run(
            lambda _: barrier.wait(60), zip(range(300)), in_order=True
        )
        assert [job for (job,), _ in results] == list(range(300))


@pytest.mark.parametrize("change", [{"prior": "smooth"}, {"seed": 6}, {"device": "cuda"}])
def test_resume_with_other_settings_raises(reference_path, out, change):
    interrupt_build(out, "Solving", 2)
    for path in (out, reference_path):
        with pytest.raises(et.InputError, match=f"cannot resume.*{next(iter(change))}"):
            et.build_dataset(path, COUNT, resume=True, **OPTIONS | change)


def test_unfinished_work_needs_resume_or_force(reference_path, out):
    interrupt_build(out, "Solving", 2)
    with pytest.raises(et.InputError, match="`resume=True`"):
        et.build_dataset(out, 100)
    assert et.build_dataset(out, 100, force=True).kept == 100


def test_resume_is_idempotent(reference_path, out):
    first = et.build_dataset(out, COUNT, resume=True, **OPTIONS)
    mtime = out.stat().st_mtime_ns
    assert et.build_dataset(out, COUNT, resume=True, **OPTIONS) == first
    assert out.stat().st_mtime_ns == mtime


def test_insufficient_disk_space_raises_before_writing(out):
    with pytest.raises(et.InputError, match="MB free"):
        et.build_dataset(out, 10**14)
    assert not list(out.parent.iterdir())


@contextmanager
def start_process(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    # A shell's background job inherits an ignored SIGINT.
    restore_sigint = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    options = restore_sigint if os.name == "posix" else {}
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_command_resumes_after_a_signal(out, tmp_path, name, code):
    command = ["eos_tov.cli", "build-dataset", "--count", 80_000, "--out", out]
    with start_process(*command) as process:
        wait_until(lambda: any(x.stat().st_size for x in tmp_path.glob("*.partial/journal")))
        process.send_signal(getattr(signal, name))
        assert process.wait() == code
    assert not out.exists()
    with start_process(*command, "--resume") as process:
        assert process.wait() == 0
    et.build_dataset(tmp_path / "reference.h5", 80_000)
    assert_identical(out, tmp_path / "reference.h5")


def test_a_cluster_that_loses_a_worker_gives_the_same_data(reference_path, out):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        worker = ["distributed.cli.dask_worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        worker += ["--nthreads", 1, "--no-nanny", "--no-dashboard"]
        with start_process(*worker) as killed_worker, start_process(*worker):
            wait_until(lambda: len(cluster.scheduler.workers) == 2)

            def kill_midway(stage, process, total):
                if stage == "Solving" and process > total / 3:
                    killed_worker.kill()

            address = cluster.scheduler_address
            et.build_dataset(
                out, COUNT, scheduler=address, chunk_size=50, progress=kill_midway, **OPTIONS
            )
            assert killed_worker.wait() != 0 and len(cluster.scheduler.workers) == 1
    assert_identical(out, reference_path)


def test_concurrent_run_on_the_same_file_raises(reference_path, out):
    def start_second_build(stage, process, total):
        with pytest.raises(et.InputError, match="another run"):
            et.build_dataset(out, COUNT, force=True)

    et.build_dataset(out, COUNT, progress=start_second_build, **OPTIONS)
    assert_identical(out, reference_path)


def test_resume_keeps_the_force_of_the_interrupted_run(reference_path, out):
    et.build_dataset(out, 10)

    def interrupt(stage, process, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        et.build_dataset(out, COUNT, force=True, progress=interrupt, **OPTIONS)
    assert len(et.load_dataset(out).mass) == 10
    et.build_dataset(out, COUNT, resume=True, **OPTIONS)
    assert_identical(out, reference_path)


def test_resume_never_replaces_a_newer_file(out):
    interrupt_build(out, "Solving", 2)
    out.write_text("existing")
    with pytest.raises(et.InputError):
        et.build_dataset(out, COUNT, resume=True, **OPTIONS)
    assert out.read_text() == "existing"


def test_written_chunks_reduce_the_required_disk_space(reference_path, out, monkeypatch):
    interrupt_build(out, "Writing", 1)
    usage = shutil.disk_usage(out.parent)._replace(free=reference_path.stat().st_size // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    et.build_dataset(out, COUNT, resume=True, **OPTIONS)
    assert_identical(out, reference_path)
