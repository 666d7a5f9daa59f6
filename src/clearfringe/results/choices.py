"""Checks of the options that need no capture, for Python and the command line alike."""

import math
import re

from clearfringe.results.errors import CaptureError


def check_device(name: str) -> None:
    """Without PyTorch, whose absence would otherwise be blamed for a wrong name."""
    if not re.fullmatch(r"(torch-)?cpu|cuda(:\d+)?", name):
        raise CaptureError(f"The device must be cpu, cuda or cuda:N, not {name!r}.")


def check_saturation(level: float | None) -> None:
    if level is not None and not 0 < level < math.inf:
        raise CaptureError(f"The saturation must be a level of the frames above 0, such as 255, not {level}.")
