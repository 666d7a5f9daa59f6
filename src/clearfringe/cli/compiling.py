"""The first run on a machine, which compiles the kernels."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from numba.core import event

from clearfringe.numerics.kernels import thread_count

_LATER_STAGES = "import numpy, clearfringe as cf; cf.unwrap(cf.denoise_phase(numpy.indices((64, 64))[0] % 6))"


@contextmanager
def hastened(tell: Callable[[str], None]) -> Iterator[None]:
    """Say why it is slow, and let a second process fill the cache for the later stages. Numba uses only one core."""

    class Listener(event.Listener):
        begun = False

        def on_start(self, compiling: event.Event) -> None:
            if self.begun:
                return
            self.begun = True
            tell("Compiling for this machine. Each feature needs that only on its first use.")
            if thread_count() > 1 and "demodulation" in compiling.data["dispatcher"].__module__:
                helper = subprocess.Popen([sys.executable, "-P", "-c", _LATER_STAGES], stderr=subprocess.DEVNULL)
                stack.enter_context(helper)
                stack.callback(helper.kill)

        def on_end(self, _: event.Event) -> None:
            pass

    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compile", Listener()))
        yield
