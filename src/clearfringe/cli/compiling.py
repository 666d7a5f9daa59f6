"""The first run on a machine, which compiles the kernels."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from clearfringe.numerics.kernels import thread_count, when_compiling

_LATER_STAGES = "import numpy, clearfringe as cf; cf.unwrap(cf.denoise_phase(numpy.indices((64, 64))[0] % 6))"


@contextmanager
def hastened(tell: Callable[[str], None]) -> Iterator[None]:
    """Say why it is slow, and let a second process fill the cache for the later stages. Numba uses only one core."""
    begun = False

    def begin(module: str) -> None:
        nonlocal begun
        if begun:
            return
        begun = True
        tell("Compiling for this machine. Each feature needs that only on its first use.")
        if thread_count() > 1 and "demodulation" in module:
            helper = subprocess.Popen([sys.executable, "-P", "-c", _LATER_STAGES], stderr=subprocess.DEVNULL)
            stack.enter_context(helper)
            stack.callback(helper.kill)

    with ExitStack() as stack, when_compiling(begin):
        yield
