"""Settings for a process that is all ours, the command's or a batch worker's. A user's own program gets none."""

import atexit
import gc
import os
import signal
import threading
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


def before_imports() -> None:
    """Searching the libraries' many objects for garbage, as they load and at the exit, takes a sixth of a short run."""
    gc.disable()
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)
    # NumPy and OpenCV each bring a BLAS, whose threads would spin for a tenth of a second as it loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2^20 cycles


def after_imports() -> None:
    """Collect garbage again, but never among what was imported."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def start_worker(threads: int, lifeline: "Connection") -> None:
    """Ctrl-C is the parent's to handle, and a worker ends with its parent, however that ends."""
    from multiprocessing.connection import wait

    def follow_parent() -> None:
        wait([lifeline])  # nothing is ever sent, so this returns when the other end closes
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    before_imports()
    from clearfringe.numerics.kernels import use_threads

    use_threads(threads)
    import_module("clearfringe.jobs.tasks")
    after_imports()
