"""Executors of chunks: a local thread pool, or a dask.distributed cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple

import numba

from eos_tov.errors import EosTovError, InputError, require
from eos_tov.progress import Progress

_CONNECT_TIMEOUT_SECONDS = 30


class Workers(NamedTuple):
    executor: Executor
    count_threads: Callable[[], int]  # varies over time on a cluster

    def run(
        self, function: Callable[..., Any], jobs: Iterable[tuple], *, in_order: bool = False
    ) -> Iterator[tuple[tuple, Any]]:
        """Yield each job with its result, as they complete or `in_order`.

        About two jobs per thread are submitted and not yet yielded, which bounds the memory.
        """
        pending = iter(jobs)
        running: dict[Future, tuple] = {}
        while True:
            free_slots = 2 * self.count_threads() + 1 - len(running)
            for job in islice(pending, max(free_slots, 0)):
                running[self.executor.submit(function, *job)] = job
            if not running:
                return
            awaited = list(islice(running, 1 if in_order else None))
            for future in wait(awaited, timeout=5, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


@contextmanager
def _open_thread_pool(max_threads: int | None) -> Iterator[Workers]:
    thread_count = min(numba.get_num_threads(), max_threads or numba.get_num_threads())
    executor = ThreadPoolExecutor(thread_count)
    try:
        yield Workers(executor, lambda: thread_count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _open_cluster(address: str, progress: Progress) -> Iterator[Workers]:
    require(
        find_spec("distributed"),
        "`scheduler` needs the `cluster` extra, which is not installed. In the clone, run "
        '`uv sync --extra cluster` or `pip install ".[cluster]"`.',
    )
    import distributed
    from distributed.comm import CommClosedError

    # The client logs a traceback for each failure that is also raised.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no dask scheduler answers at {address}: {error}. Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            progress("Waiting for a worker", 0, 0)
            client.wait_for_workers(1)
            yield Workers(client.get_executor(pure=False), lambda: sum(client.nthreads().values()))
        except distributed.KilledWorker as error:
            raise EosTovError(
                f"one chunk crashed several workers in succession: {error}"
            ) from error
        except (CancelledError, CommClosedError, ConnectionError, TimeoutError) as error:
            raise EosTovError(f"lost the connection to the scheduler at {address}.") from error


def open_workers(
    scheduler: str | None, progress: Progress, *, max_threads: int | None = None
) -> AbstractContextManager[Workers]:
    """`max_threads` limits only a local pool."""
    return (
        _open_thread_pool(max_threads) if scheduler is None else _open_cluster(scheduler, progress)
    )
