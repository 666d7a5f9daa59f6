"""Spreading a batch's tasks over this machine's cores or a Dask cluster, a few at a time so that memory stays flat."""

import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import loky
from loky.backend.context import LokyContext

from clearfringe.jobs.process import start_worker
from clearfringe.jobs.table import Row
from clearfringe.jobs.tasks import Task, failed, perform
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError, Cause
from clearfringe.results.errors import needing_extra

_AHEAD = 4  # tasks for each worker
_MOST_ON_WINDOWS = 60  # workers, which with its own handles is all that a process can wait for there
_DIED = "Its worker died, most likely for want of memory. Use fewer --workers, or a --region."
_KEEP_LARGE_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would take a larger capture for a leak


def on_this_machine(tasks: Iterable[Task], workers: int) -> Generator[Row, None, None]:
    """The tasks' rows, in their order."""
    workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    context = LokyContext()  # by its name alone, joblib's own copy of loky would answer
    start = max(1, thread_count() // workers), lifeline

    def pool() -> Any:
        """The same one each time, unless a death has broken it."""
        return loky.get_reusable_executor(
            workers, context, timeout=None, initializer=start_worker, initargs=start, env=_KEEP_LARGE_WORKERS
        )

    with lifeline, our_end:
        try:
            yield from _in_order(
                tasks, lambda task: pool().submit(perform, task), lambda: workers, loky.BrokenProcessPool
            )
        finally:
            pool().shutdown()


def on_cluster(tasks: Iterable[Task], address: str, progress: Callable[[str], object]) -> Generator[Row, None, None]:
    """As `on_this_machine`. The scheduler gives a lost worker's tasks to the others."""
    with needing_extra("cluster"):
        import distributed
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(address, timeout=15, set_as_default=False))
        except (OSError, ValueError) as error:
            raise CaptureError(f"Cannot reach a Dask scheduler at {address}: {error}", Cause.DEVICE_FAILED) from error
        progress("Waiting for a worker")
        client.wait_for_workers(1)
        try:
            yield from _in_order(
                tasks,
                lambda task: client.submit(perform, task, pure=False),
                lambda: sum(client.nthreads().values()),
                distributed.KilledWorker,
            )
        except Exception as error:  # `perform` raises nothing, so the fault is the cluster's
            raise CaptureError(
                f"The cluster failed ({error!r}). Run the same command to resume.", Cause.DEVICE_FAILED
            ) from error


def _in_order(
    tasks: Iterable[Task], submit: Callable[[Task], Any], workers: Callable[[], int], death: type[Exception]
) -> Iterator[Row]:
    """A worker's `death` is blamed on every task near it, so each of those gets a second try, alone."""
    pending: deque[tuple[Task, Any]] = deque()

    def oldest() -> Row:
        task, future = pending.popleft()
        try:
            return future.result()
        except death:
            for _, other in pending:
                other.exception()  # waits for it to end
        try:
            return submit(task).result()
        except death:
            return failed(task, _DIED, Cause.PAST_A_LIMIT)

    ahead = 0
    try:
        for number, task in enumerate(tasks):
            if number % max(ahead, 1) == 0:  # a cluster may grow
                ahead = _AHEAD * max(workers(), 1)
            pending.append((task, submit(task)))
            while len(pending) > ahead:
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for _, future in pending:  # after Ctrl-C
            future.cancel()
