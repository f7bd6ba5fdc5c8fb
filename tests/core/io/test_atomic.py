import errno
import os
from pathlib import Path

import pytest

import eos_tov as et
from eos_tov.io.atomic import lock_output, write_file_set


@pytest.mark.parametrize("has_hard_links", [True, False])
@pytest.mark.parametrize("locked", ["a", "b", "c"])
def test_a_failed_rename_restores_every_file(tmp_path, monkeypatch, locked, has_hard_links):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "refused")

    replace, earlier = Path.replace, {"a": "old a", "c": "old c", "obsolete": "old"}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(
        Path, "replace", lambda x, y: (refuse if y.name == locked else replace)(x, y)
    )
    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse)
    paths, obsolete = [tmp_path / name for name in "abc"], [tmp_path / "obsolete"]
    with (
        pytest.raises(OSError, match="cannot write"),
        write_file_set(paths, force=True, obsolete=obsolete) as staged,
    ):
        for scratch in staged.values():
            scratch.write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == earlier


def test_a_failure_leaves_no_new_directory(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_file_set([tmp_path / "a/b/c"], force=False):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_stale_lock_is_named_and_deleting_it_works(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    (lock := tmp_path / ".out.lock").write_text("1234\nanother-host\n")
    with pytest.raises(et.InputError, match=f"stale.*delete {lock}"), lock_output(tmp_path / "out"):
        pass
    lock.unlink()
    with lock_output(tmp_path / "out"):
        assert lock.exists()
    assert not list(tmp_path.iterdir())
