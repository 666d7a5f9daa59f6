"""How hot loops are compiled, and how they are spread over the cores.

Kernels release the GIL and run on a plain thread pool, one band of rows each. Numba's own parallel layers would
compile slower, and they abort when two Python threads measure at once or when a process forks.

Numba takes three times as long to import as NumPy, so it waits until a kernel is called.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache, partial, update_wrapper
from itertools import pairwise
from threading import Lock
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController

WORTH_A_THREAD = 50_000  # values
_BLAS_SETTING = Lock()

_unregistered: list[Callable[..., Any]] = []  # subroutines
_listeners: list[Callable[[str], None]] = []


class _Kernel:
    """Stands for Numba's dispatcher, and makes it when it is first needed."""

    _dispatcher: Any = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._dispatcher or self._made())(*arguments, **named)

    def _made(self) -> Any:
        from clearfringe.numerics import _compiler

        with _compiler.LOCK:
            while _unregistered:
                _compiler.register(_unregistered.pop())
            self._dispatcher = self._dispatcher or _compiler.dispatcher(self._function, self._announce)
        return self._dispatcher

    def _announce(self) -> None:
        for listener in _listeners:
            listener(self._function.__module__)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep it on disk for later runs. Only Python can call it."""
    return _Kernel(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that is compiled into each kernel that calls it. Called from Python, it runs as plain Python."""
    _unregistered.append(function)
    return function


@contextmanager
def when_compiling(listener: Callable[[str], None]) -> Iterator[None]:
    """Tell the listener the module of each kernel that is about to be compiled."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@cache
def _usable_cores() -> int:
    import loky  # slow to import

    return loky.cpu_count()


def thread_count() -> int:
    """The cores that this process may use within its container's quota, unless NUMBA_NUM_THREADS says fewer."""
    stated = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    return min(max(int(stated), 1), _usable_cores()) if stated.isdecimal() else _usable_cores()


def use_threads(count: int) -> None:
    """Give the kernels, the network, OpenCV and BLAS this many threads, before any of them has run."""
    os.environ["NUMBA_NUM_THREADS"] = str(count)
    cv2.setNumThreads(count)
    _libraries().limit(limits=count)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def quiet_blas() -> Iterator[None]:
    """Keep small matrix products on one thread. BLAS's others would spin afterwards, on the cores that kernels need.

    The setting is global, so the first thread to come makes and restores it, and the others go ahead under it.
    """
    with ExitStack() as stack:
        if _BLAS_SETTING.acquire(blocking=False):
            stack.callback(_BLAS_SETTING.release)
            stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), f"clearfringe-{process}")


def in_bands(
    work: Callable[..., Any], shape: tuple[int, ...], *arguments: Any, align: int = 1, least: int = WORTH_A_THREAD
) -> list[Any]:
    """Call `work(top, bottom, *arguments)` on bands that cover `shape`'s rows and start at multiples of `align`.

    A thread gets at `least` this many pixels.
    """
    rows, columns = shape
    if not rows:
        return []
    count = max(1, min(thread_count(), rows * columns // least))
    edges = sorted({rows * band // count // align * align for band in range(count)} | {rows})
    return side_by_side(*(partial(work, *band, *arguments) for band in pairwise(edges)))


def side_by_side(*calls: Callable[[], Any], worth: bool = True) -> list[Any]:
    """The results of independent calls that release the GIL. Unless they are `worth` a thread, they run in turn.

    They share the caller's `np.errstate`. The caller takes back any call that no thread has begun, so these may be
    nested without waiting for each other.

    NumPy hands the GIL over at every operation, and waking a thread takes as long as one on `WORTH_A_THREAD` values.
    So on smaller arrays, two threads of NumPy's calls are slower than one.
    """
    if thread_count() == 1 or len(calls) < 2 or not worth:
        return [call() for call in calls]
    # The pool holds on to a task until a thread gets round to dropping it, and would keep the maps of the call and of
    # its result alive. So it only gets a place in this list, which is emptied.
    places: list[Any] = list(calls)

    def run(index: int) -> None:
        places[index] = places[index]()

    pending = [(index, _pool(os.getpid()).submit(copy_context().run, run, index)) for index in range(1, len(calls))]
    run(0)
    for index, future in reversed(pending):
        if future.cancel():
            run(index)
    for _, future in pending:
        if not future.cancelled():
            future.result()
    results = places.copy()
    places.clear()
    return results
