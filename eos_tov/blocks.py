"""Evaluating batches of EoSs in blocks, on several threads."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from eos_tov.compiled import run_parallel

_BLOCK_SIZE = 400  # EoSs whose tables and sequences fit the cache
_MIN_BLOCK_SIZE, _TERMS_PER_SOLVE = 125, 30
_USER_CODE_LOCK = threading.RLock()


def run_in_blocks(function: Callable[[slice], None], count: int, term_count: int = 0) -> None:
    """The blocks depend on the arguments alone, so that the number of threads changes no result.

    With many likelihood terms an EoS costs more, and smaller blocks keep more threads busy.
    """
    size = max(_BLOCK_SIZE // (1 + term_count // _TERMS_PER_SOLVE), _MIN_BLOCK_SIZE)
    block_count = -(-count // size)
    block_count += block_count % 2 if count >= size // 2 else 0

    def run_blocks(start: int, stop: int) -> None:
        for block in range(start, stop):
            function(slice(block * count // block_count, (block + 1) * count // block_count))

    run_parallel(run_blocks, block_count, grain=1)


def serialize_user_code(owner: object) -> AbstractContextManager[object]:
    """A lock around the methods of a user's prior or term, which need not be thread-safe."""
    return nullcontext() if type(owner).__module__.startswith("eos_tov.") else _USER_CODE_LOCK
