"""Trained networks, read from their ONNX files."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from clearfringe.networks.kinds import FORMAT, METADATA_KEY, Kind
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError, Cause
from clearfringe.results.errors import needing_extra

_VIEWS = [(0, 1), (1, 1), (2, 1), (3, 1), (0, -1), (1, -1), (2, -1), (3, -1)]  # quarter turns, and -1 for a flip

_SHIPPED = Path(__file__).with_name("models")

ModelFile = str | PathLike[str]


class Model:
    """Maps planes (inputs, H, W) to clean ones, where H and W are multiples of `stride`."""

    def __init__(self, path: Path, content: bytes, device: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the import itself stores an identifier and reports
        import onnxruntime  # slow to import, and needless with denoising off

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # spinning slows the next kernel
        options.log_severity_level = 4  # its errors are raised as well as logged
        try:
            with _allocating():
                self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
            self.description: dict[str, Any] = json.loads(
                self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            )
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            message = f"{path} is not a clearfringe model. Name an .onnx file that it trained."
            raise CaptureError(message, Cause.DAMAGED_FILE) from error
        if self.description["format"] > FORMAT:
            raise CaptureError(f"{path} was made by a newer clearfringe. Upgrade to use it.", Cause.NEWER_FORMAT)
        self.content, self.kind = content, Kind(self.description["kind"])
        self.stride: int = self.description["stride"]
        self.sigma_scale: float = self.description["sigma_scale"]
        self.knows_streaks: bool = self.description["knows_streaks"]
        self.version = f"{path.name} sha256:{hashlib.sha256(content).hexdigest()[:12]}"
        self._run = self._on_cpu if device == "cpu" else _on_device(content, device)
        self._path, self._device = path, device

    def of_kind(self, kind: Kind) -> "Model":
        """This model or, for a shipped one, the shipped one of that kind. Any other of another kind is refused."""
        if kind is self.kind:
            return self
        return load_model(kind, None if self._path.parent == _SHIPPED else self._path, self._device)

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        return self._run(np.ascontiguousarray(planes)[None])[0]

    def _on_cpu(self, planes: np.ndarray) -> np.ndarray:
        with _allocating():
            return self._session.run(None, {"planes": planes})[0]


@contextmanager
def _allocating() -> Iterator[None]:
    """Raise MemoryError where ONNX Runtime runs out of memory, which it tells only in the words of a general error."""
    try:
        yield
    except Exception as error:
        if re.search("Failed to allocate|bad.alloc", str(error)):
            raise MemoryError("The denoising network ran out of memory.") from error
        raise


def _on_device(content: bytes, device: str) -> Callable[[np.ndarray], np.ndarray]:
    with needing_extra("gpu"):
        from clearfringe.networks.devices import Runner
        from clearfringe.networks.files import from_onnx
    return Runner(from_onnx(content), device)


class Ensemble:
    """The mean of several models, each on this many of the eight flips and turns of its input."""

    def __init__(self, models: Sequence[Model], views: int) -> None:
        self._models, self._views = models, _VIEWS[:views]
        self.stride = max(model.stride for model in models)
        self.knows_streaks = all(model.knows_streaks for model in models)
        self.sigma_scale = float(np.mean([model.sigma_scale for model in models]))

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        outputs = (
            np.rot90(model(np.rot90(planes[:, ::flip], turns, (1, 2))), -turns, (1, 2))[:, ::flip]
            for model, (turns, flip) in product(self._models, self._views)
        )
        return np.divide(sum(outputs), len(self._models) * len(self._views))


_loaded = lru_cache(maxsize=8)(Model)
_USES = {
    Kind.IMAGE: "single images",
    Kind.PHASOR: "captures and wrapped phase maps",
    Kind.CARRIER: "one frame of carrier fringes",
}


def read_model(path: Path, device: str = "cpu") -> Model:
    """The model in this file, of whatever kind."""
    try:
        return _loaded(path, path.read_bytes(), device)
    except OSError as error:
        raise CaptureError(f"Cannot read the model {path}: {error.strerror}.", Cause.NOT_FOUND) from error


def load_model(kind: Kind, file: ModelFile | None = None, device: str = "cpu") -> Model:
    """The model in this file, or the shipped one, loaded once for as long as its content stays the same."""
    path = _SHIPPED / f"{kind.value}.onnx" if file is None else Path(file)
    model = read_model(path, device)
    if model.kind is not kind:
        raise CaptureError(f"{path} is a model for {_USES[model.kind]}, but this needs one for {_USES[kind]}.")
    return model


def load_ensemble(kind: Kind, files: ModelFile | Sequence[ModelFile] | None, views: int, device: str) -> Ensemble:
    several = [files] if isinstance(files, str | PathLike) else files or []
    return Ensemble([load_model(kind, file, device) for file in several] or [load_model(kind, None, device)], views)
