"""Spreading a batch's tasks over this machine's cores or a Dask cluster, a few at a time so that memory stays flat."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

from clearfringe.jobs.table import Row
from clearfringe.jobs.tasks import Task, failed, perform
from clearfringe.numerics.kernels import thread_count, use_threads
from clearfringe.results import CaptureError
from clearfringe.results.errors import needing_extra

_AHEAD = 4  # tasks for each worker
_DIED = "Its worker died, most likely for want of memory. Use fewer --workers, or a --region."


def on_this_machine(tasks: Iterable[Task], workers: int) -> Generator[Row, None, None]:
    """The tasks' rows, in their order."""
    threads = max(1, thread_count() // workers)
    pool = _pool(workers, threads)

    def submit(task: Task) -> Future[Row]:
        nonlocal pool
        try:
            return pool.submit(perform, task)
        except BrokenExecutor:
            pool = _pool(workers, threads)
            return pool.submit(perform, task)

    try:
        for task, future in _in_order(tasks, submit, lambda: workers):
            if isinstance(future.exception(), BrokenExecutor):  # one death breaks all: alone, only the culprit's does
                with _pool(1, threads) as alone:
                    future = alone.submit(perform, task)
            yield failed(task, _DIED) if future.exception() else future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_cluster(tasks: Iterable[Task], address: str, progress: Callable[[str], object]) -> Generator[Row, None, None]:
    """As `on_this_machine`. The scheduler gives a lost worker's tasks to the others."""
    with needing_extra("cluster"):
        import distributed
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(address, timeout=15, set_as_default=False))
        except (OSError, ValueError) as error:
            raise CaptureError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        progress("Waiting for a worker")
        client.wait_for_workers(1)
        for task, future in _in_order(
            tasks, lambda task: client.submit(perform, task, pure=False), lambda: sum(client.nthreads().values())
        ):
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield failed(task, _DIED)
            except Exception as error:  # `perform` raises nothing, so the fault is the cluster's
                raise CaptureError(f"The cluster failed ({error!r}). Run the same command to resume.") from error


def _in_order(
    tasks: Iterable[Task], submit: Callable[[Task], Any], workers: Callable[[], int]
) -> Iterator[tuple[Task, Any]]:
    pending: deque[tuple[Task, Any]] = deque()
    ahead = 0
    for number, task in enumerate(tasks):
        if number % max(ahead, 1) == 0:  # a cluster may grow
            ahead = _AHEAD * max(workers(), 1)
        pending.append((task, submit(task)))
        while len(pending) > ahead:
            yield pending.popleft()
    yield from pending


def _pool(workers: int, threads: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (threads,))


def _start_worker(threads: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker ends with its parent, however that ends."""

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    use_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
