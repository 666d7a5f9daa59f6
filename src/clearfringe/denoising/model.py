"""Trained networks, read from their ONNX files."""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from clearfringe.denoising.compact import CompactRunner
from clearfringe.denoising.graph import GraphRunner
from clearfringe.denoising.model_file import description_of, weights_of
from clearfringe.denoising.tiles import Network
from clearfringe.networks.kinds import FORMAT, Kind
from clearfringe.results import CaptureError, Cause
from clearfringe.results.errors import needing_extra

_VIEWS = [(0, 1), (1, 1), (2, 1), (3, 1), (0, -1), (1, -1), (2, -1), (3, -1)]  # quarter turns, and -1 for a flip

_SHIPPED = Path(__file__).with_name("models")

ModelFile = str | PathLike[str]


class Model:
    """Maps planes (inputs, H, W) to clean ones, where H and W are multiples of `stride`."""

    def __init__(self, path: Path, content: bytes, device: str) -> None:
        try:
            self.description = description_of(content)
            if self.description["format"] > FORMAT:
                raise CaptureError(f"{path} was made by a newer clearfringe. Upgrade to use it.", Cause.NEWER_FORMAT)
            on_cpu = _on_cpu(content, self.description)
        except (MemoryError, CaptureError):
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            message = f"{path} is not a clearfringe model. Name an .onnx file that it trained."
            raise CaptureError(message, Cause.DAMAGED_FILE) from error
        self.content, self.kind = content, Kind(self.description["kind"])
        self.stride: int = self.description["stride"]
        self.inputs = self.kind.inputs_of(self.description["architecture"])
        self.sigma_scale: float = self.description["sigma_scale"]
        self.knows_streaks: bool = self.description["knows_streaks"]
        self.version = f"{path.name} sha256:{hashlib.sha256(content).hexdigest()[:12]}"
        self._run = on_cpu if device == "cpu" else _on_device(content, device)
        self._path, self._device = path, device

    def of_kind(self, kind: Kind) -> "Model":
        """This model or, for a shipped one, the shipped one of that kind. Any other of another kind is refused."""
        if kind is self.kind:
            return self
        return load_model(kind, None if self._path.parent == _SHIPPED else self._path, self._device)

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        return self._run(np.ascontiguousarray(planes, np.float32))


def _on_cpu(content: bytes, description: dict[str, Any]) -> Network:
    architecture = description["architecture"]
    if architecture["name"] == "compact":
        return CompactRunner(Kind(description["kind"]), len(architecture["widths"]), weights_of(content))
    return GraphRunner(content)


def _on_device(content: bytes, device: str) -> Network:
    with needing_extra("gpu"):
        from clearfringe.networks.devices import Runner
        from clearfringe.networks.files import from_onnx
    run = Runner(from_onnx(content), device)
    return lambda planes: run(planes[None])[0]


class Ensemble:
    """The mean of several models, each on this many of the eight flips and turns of its input."""

    def __init__(self, models: Sequence[Model], views: int) -> None:
        self._models, self._views = models, _VIEWS[:views]
        self.stride = max(model.stride for model in models)
        self.inputs = max(model.inputs for model in models)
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


@cache
def _shipped(kind: Kind, device: str) -> Model:
    return read_model(_SHIPPED / f"{kind.value}.onnx", device)


def load_model(kind: Kind, file: ModelFile | None = None, device: str = "cpu") -> Model:
    """The model in this file, or the shipped one, loaded once for as long as its content stays the same."""
    if file is None:
        return _shipped(kind, device)
    model = read_model(path := Path(file), device)
    if model.kind is not kind:
        raise CaptureError(f"{path} is a model for {_USES[model.kind]}, but this needs one for {_USES[kind]}.")
    return model


def load_ensemble(kind: Kind, files: ModelFile | Sequence[ModelFile] | None, views: int, device: str) -> Ensemble:
    several = [files] if isinstance(files, str | PathLike) else files or []
    return Ensemble([load_model(kind, file, device) for file in several] or [load_model(kind, None, device)], views)
