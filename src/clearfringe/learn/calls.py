"""Training from Python."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from clearfringe.learn import material
from clearfringe.pipeline import demodulate
from clearfringe.results import CaptureError
from clearfringe.results.errors import located, needing_extra

if TYPE_CHECKING:
    from clearfringe.learn.adaptation import Outcome


def train(
    inputs: Iterable[ArrayLike],
    out: str | PathLike[str],
    *,
    data: Literal["captures", "images", "wrapped"] = "captures",
    minutes: float = 10.0,
    steps: int | None = None,
    seed: int = 0,
    objective: str | None = None,
    preset: str | None = None,
    start: str | PathLike[str] | None = None,
    from_scratch: bool = False,
    keep_new: bool = False,
    device: str = "cpu",
    progress: Callable[[str], object] = lambda stage: None,
) -> "Outcome":
    """Adapt a denoiser to noisy data, and write the best model to the file `out`. It needs the `train` extra.

    Args:
        inputs: Captures (N, H, W), images (H, W), or wrapped maps (H, W) in radians, as `data` says.
        minutes: The time to train for, unless `steps` is given.
        objective: What to minimise. By default, the best that the data allow.
        preset: A paper's network and settings: "dual-domain", "dual-domain-baseline" or "decay2distill".
        start: The model, or an earlier run's folder, to start from. `from_scratch` starts from random weights.
        keep_new: Write the new model even if it scores worse on the held-out data.
        progress: Called with a line of text as each stage starts.

    Returns:
        The `scores` of each model, which one was `kept`, the `inputs` that were used, and the folder of the `logs`.
        A score has the `disagreement` of two denoised looks and the `distance` of each from the other's raw values,
        both in radians or levels, and the shares `within_two_sigma` and `defects_kept`.

    Examples:
        >>> captures = [cf.read_frames(f"shots/{n}") for n in (1, 2, 3, 4)]
        >>> outcome = cf.train(captures, "my-camera.onnx", minutes=1)  # doctest: +SKIP
    """
    with needing_extra("train"):
        from clearfringe.learn.adaptation import adapt
        from clearfringe.learn.requests import Request
    request = Request(
        minutes, steps, seed, objective, preset, Path(start) if start else None, from_scratch, keep_new, device
    )
    arrays = [np.asarray(one) for one in inputs]
    if data == "captures":
        captures = []
        for number, frames in enumerate(arrays, 1):
            with located(f"input {number}"):
                captures.append((f"input {number}", frames, demodulate(frames)))
        gathered = material.from_captures(captures)
    elif data == "images":
        gathered = material.from_images(arrays)
    elif data == "wrapped":
        gathered = material.from_wrapped_maps(arrays)
    else:
        raise CaptureError(f'data must be "captures", "images" or "wrapped", not {data!r}.')
    return adapt(gathered, Path(out), request, progress, progress)
