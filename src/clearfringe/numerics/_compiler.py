"""Numba's side of a kernel: its options, and its cache on disk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from llvmlite.binding import parse_assembly
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import register_jitable

LOCK = global_compiler_lock

# Every fast-math flag but `nnan` and `ninf`: NaN and infinity carry meaning here.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


class _SharedCache(FunctionCache):
    """Numba's cache, made quick to load, and safe for upgrades and for processes that compile at the same time."""

    def __init__(self, function: Callable[..., Any], missed: Callable[[], None]) -> None:
        super().__init__(function)
        self._missed = missed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that it can compile, which takes longer than most measurements."""
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                if loaded := self._load_overload(sig, target_context):
                    return loaded
        except (ImportError, AttributeError, EOFError, UnpicklingError):  # of another version's types, or cut short
            self.flush()
        self._missed()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Files are numbered by what the index holds, so without a lock two types' code could get one file."""
        from filelock import FileLock  # only a run that compiles needs it

        _drop_bitcode(data)
        with suppress(OSError), FileLock(Path(self.cache_path, "kernels.lock")):  # an unsaved kernel still runs
            super().save_overload(sig, data)


def _drop_bitcode(compiled: Any) -> None:
    """Numba saves a kernel's bitcode beside its machine code, so that other kernels could inline it. None does.

    Parsing it would take half the time of loading the kernel. All that is needed of it is the name of the way in.
    """
    entry = compiled.fndesc.llvm_cpython_wrapper_name
    compiled.library._shared_module = parse_assembly(f'define void @"{entry}"() {{ ret void }}')


def dispatcher(function: Callable[..., Any], missed: Callable[[], None]) -> Any:
    """The function for any types of arguments. `missed` is called where it is not on disk, and has to be compiled."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled._cache = _SharedCache(function, missed)
    except RuntimeError:  # neither the package's folder nor the user's can be written to, as in some containers
        missed()
    return compiled


def register(subroutine: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS)(subroutine)
