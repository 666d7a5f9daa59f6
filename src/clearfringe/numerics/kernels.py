"""How hot loops are compiled, and how they are spread over the cores.

Kernels release the GIL and run on a plain thread pool, one band of rows each. Numba's own parallel layers would
compile slower, and they abort when two Python threads measure at once or when a process forks.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from pickle import UnpicklingError
from threading import Lock
from typing import Any

import cv2
import loky
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

# Every fast-math flag but `nnan` and `ninf`: NaN and infinity carry meaning here.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}

WORTH_A_THREAD = 50_000  # values
_BLAS_SETTING = Lock()


class _SharedCache(FunctionCache):
    """Numba's cache, made quick to load, and safe for upgrades and for processes that compile at the same time."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that it can compile, which takes longer than most measurements."""
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except (ImportError, AttributeError, EOFError, UnpicklingError):  # of another version's types, or cut short
            self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Files are numbered by what the index holds, so without a lock two types' code could get one file."""
        from filelock import FileLock  # only a run that compiles needs it

        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock")):  # an unsaved kernel still runs
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep it on disk for later runs."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's can be written to, as in some containers
        compiled._cache = _SharedCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It compiles much sooner, with no way in from Python and no file of its own."""
    return register_jitable(**_OPTIONS)(function)


_usable_cores = cache(loky.cpu_count)


def thread_count() -> int:
    """The cores that this process may use within its container's quota, unless NUMBA_NUM_THREADS says fewer."""
    return min(int(numba.config.NUMBA_NUM_THREADS), _usable_cores())  # type: ignore[attr-defined]


def use_threads(count: int) -> None:
    """Give the kernels, the network, OpenCV and BLAS this many threads, before any of them has run."""
    os.environ["NUMBA_NUM_THREADS"] = str(count)
    numba.config.reload_config()  # type: ignore[attr-defined]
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
    pending = [(call, _pool(os.getpid()).submit(copy_context().run, call)) for call in calls[1:]]
    first = calls[0]()
    taken_back = {future: call() for call, future in reversed(pending) if future.cancel()}
    return [first, *(taken_back[future] if future in taken_back else future.result() for _, future in pending)]
