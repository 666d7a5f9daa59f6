"""Running a network with PyTorch, in mixed precision where the device has it."""

import re

import numpy as np
import torch
from torch import Tensor

from clearfringe.networks.architectures import Network
from clearfringe.results import CaptureError, Cause

# The CPU, but through PyTorch and in a GPU's precision: it shows what a GPU would give on a machine that has none.
STAND_IN = "torch-cpu"


def find_device(name: str) -> torch.device:
    if name in ("cpu", STAND_IN):
        return torch.device("cpu")
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise CaptureError(f"The device must be cpu, cuda or cuda:N, not {name!r}.")
    if int(match[1] or 0) >= torch.cuda.device_count():
        cause = f"PyTorch sees {torch.cuda.device_count()} GPUs" if torch.version.cuda else "this PyTorch has no CUDA"
        raise CaptureError(
            f"There is no GPU {name}: {cause}. Install a CUDA build and a driver, or use the CPU.", Cause.DEVICE_FAILED
        )
    return torch.device(name)


def forward(network: Network, planes: Tensor, half: torch.dtype | None) -> Tensor:
    """The convolutions run in `half` precision. The planes are flattened, so that costs far less than their noise."""
    with torch.autocast(planes.device.type, half, enabled=half is not None):
        return network(planes.contiguous(memory_format=torch.channels_last))


class Runner:
    """Maps planes (B, inputs, H, W) to the network's output, as ONNX Runtime does on a CPU."""

    def __init__(self, network: Network, device: str) -> None:
        self._device, self._half = find_device(device), None if device == "cpu" else torch.float16
        self._network = network.to(self._device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, planes: np.ndarray) -> np.ndarray:
        return forward(self._network, torch.from_numpy(planes).to(self._device), self._half).contiguous().cpu().numpy()
