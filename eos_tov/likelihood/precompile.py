"""Shortens a first run: a second process compiles the terms while this one compiles the solver.

Numba compiles under one lock, so a thread cannot help. The processes share only the disk cache, and
whatever is not there in time is compiled as usual.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numba
import numpy as np
from numba.core import event

from eos_tov.defaults import BATCH_RTOL, MIN_MASS
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import FIELDS
from eos_tov.likelihood.groups import TermGroup, build_inputs
from eos_tov.solver.backend import CPU
from eos_tov.solver.sequences import assemble_sequences, solve_sequences
from eos_tov.solver.spans import SIZE_FIELDS, SUMMARY_FIELDS
from eos_tov.solver.tracing import allocate_polylines


def start_compiler(groups: Sequence[TermGroup]) -> subprocess.Popen:
    """It takes the groups in reverse, so as to meet the caller in the middle."""
    kinds = {x.function: x._replace(data=tuple(a[:0] for a in x.data), columns=[]) for x in groups}
    command, discard = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    payload = pickle.dumps(list(kinds.values())[::-1]).hex()
    return subprocess.Popen([*command, payload], stdin=discard, stdout=discard, stderr=discard)


class _CacheMissListener(event.Listener):
    def __init__(self, groups: Sequence[TermGroup]) -> None:
        self._groups, self.processes = groups, list[subprocess.Popen]()

    def on_start(self, compilation: event.Event) -> None:
        groups, self._groups = self._groups, ()
        if groups:
            with suppress(OSError):
                self.processes.append(start_compiler(groups))

    def on_end(self, compilation: event.Event) -> None:
        pass


@contextmanager
def share_compilation(groups: Sequence[TermGroup]) -> Iterator[None]:
    """Start the second process only if something is compiled within, and threads are allowed."""
    listener = _CacheMissListener(groups if numba.get_num_threads() > 1 else ())
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        for process in listener.processes:
            process.terminate()
            process.wait()


def _compile_kernels(groups: Sequence[TermGroup]) -> None:
    """An empty batch has the types of any other, and leaves the star solver to the caller."""
    eos, summary = EquationOfState(np.empty((0, 1, FIELDS))), np.empty((SUMMARY_FIELDS, 0))
    lines, _ = allocate_polylines(CPU, "", np.empty((SIZE_FIELDS, 0), np.int64))
    inputs = build_inputs(
        assemble_sequences(eos, lines, summary, np.empty(0), MIN_MASS, BATCH_RTOL)
    )
    for group in groups:
        group.evaluate(CPU, inputs)
    solve_sequences(eos).interpolate("central_density", MIN_MASS)


if __name__ == "__main__":
    _compile_kernels(pickle.loads(bytes.fromhex(sys.argv[1])))
