"""Any network on the CPU, by running its file's graph with ONNX Runtime."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from clearfringe.numerics.kernels import thread_count


class GraphRunner:
    """Maps planes (inputs, H, W) to clean ones."""

    def __init__(self, content: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the import itself stores an identifier and reports
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # spinning slows the next kernel
        options.log_severity_level = 4  # its errors are raised as well as logged
        with _allocating():
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._inputs = self._session.get_inputs()[0].shape[1]

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        with _allocating():
            return self._session.run(None, {"planes": planes[None, : self._inputs]})[0][0]


@contextmanager
def _allocating() -> Iterator[None]:
    """Raise MemoryError where ONNX Runtime runs out of memory, which it tells only in the words of a general error."""
    try:
        yield
    except Exception as error:
        if re.search("Failed to allocate|bad.alloc", str(error)):
            raise MemoryError("The denoising network ran out of memory.") from error
        raise
