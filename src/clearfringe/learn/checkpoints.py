"""The state of a training run on disk, as safetensors: nothing is pickled."""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import nn
from torch.optim import Optimizer

from clearfringe.io.folder import write_whole
from clearfringe.networks.architectures import Network, build
from clearfringe.networks.kinds import Kind
from clearfringe.results import CaptureError, Cause

FORMAT = 1
_NAME = "checkpoint.safetensors"


def notes(folder: Path) -> dict[str, str]:
    """The `recipe` and `step` of the folder's checkpoint, and nothing if it has none."""
    if not (folder / _NAME).exists():
        return {}
    try:
        with safe_open(folder / _NAME, "pt") as file:
            found = file.metadata()
    except SafetensorError as error:
        raise CaptureError(f"{folder / _NAME} is damaged. Remove it to train afresh.", Cause.DAMAGED_FILE) from error
    if int(found["format"]) > FORMAT:
        raise CaptureError(f"{folder / _NAME} is from a newer clearfringe. Upgrade to resume it.", Cause.NEWER_FORMAT)
    return found


def planned_steps(folder: Path) -> int | None:
    """How many steps the folder's run has in all, if there is one."""
    found = notes(folder)
    return json.loads(found["recipe"])["steps"] if found else None


def network_in(folder: Path, kind: Kind) -> Network:
    """The network as far as the folder's run got."""
    if not (found := notes(folder)):
        raise CaptureError(f"{folder} holds no {_NAME}. Name a model, or the folder of one run.", Cause.NOT_FOUND)
    network = build(kind, json.loads(found["recipe"])["architecture"])
    try:
        load_state(folder, found["recipe"], network, [])
    except RuntimeError as error:  # the weights have other shapes
        raise CaptureError(f"The run in {folder} did not train a model of the kind {kind.value}.") from error
    return network


def save_state(folder: Path, recipe: str, step: int, network: nn.Module, optimisers: Sequence[Optimizer]) -> None:
    tensors = {f"network/{name}": weight for name, weight in network.state_dict().items()}
    for index, optimiser in enumerate(optimisers):
        for number, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{number}/{name}": value for name, value in state.items()}
    content = {name: value.contiguous() for name, value in tensors.items()}
    write_whole(folder / _NAME, save(content, {"format": str(FORMAT), "step": str(step), "recipe": recipe}))


def load_state(folder: Path, recipe: str, network: nn.Module, optimisers: Sequence[Optimizer]) -> int:
    """Restore the network and the optimisers, and return the step."""
    # Read and not mapped, since Windows cannot replace a file that the optimisers still map.
    found, tensors = notes(folder), load((folder / _NAME).read_bytes())
    if found["recipe"] != recipe:
        raise CaptureError(
            f"{folder} holds a run with other settings. Remove it, or write elsewhere.", Cause.CANNOT_WRITE
        )
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    states = [optimiser.state_dict() for optimiser in optimisers]
    for path, value in tensors.items():
        if optimisers and path.startswith("optimiser/"):
            _, index, number, name = path.split("/")
            states[int(index)]["state"].setdefault(int(number), {})[name] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return int(found["step"])
