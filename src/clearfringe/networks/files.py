"""A network as one ONNX file that carries its own description, and back."""

import copy
import json
import logging
import warnings
from typing import Any

import onnx
import torch
from onnx import numpy_helper

from clearfringe.networks.architectures import Network, build
from clearfringe.networks.kinds import FORMAT, METADATA_KEY, Kind


def to_onnx(
    network: Network,
    training: dict[str, Any],
    sigma_scale: float = 1.0,
    knows_streaks: bool = False,
    like: bytes | None = None,
) -> bytes:
    """The weights stay unfolded and under their PyTorch names, so that training can go on from the file.

    Args:
        like: A model file of the same architecture. Its graph is used again, which saves seconds.
    """
    stride = max(network.stride, 2)
    model = onnx.load_from_string(like) if like else _exported(network, stride)
    weights = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name].cpu().contiguous().numpy(), tensor.name))
    description = {
        "format": FORMAT,
        "kind": network.kind.value,
        "architecture": network.architecture,
        "stride": stride,
        "sigma_scale": sigma_scale,
        "knows_streaks": knows_streaks,
        "training": training,
    }
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(description)})
    return model.SerializeToString()


def _exported(network: Network, stride: int) -> onnx.ModelProto:
    sides = {axis: stride * torch.export.Dim(name, min=2) for axis, name in ((2, "rows"), (3, "columns"))}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
            (torch.zeros(1, network.inputs, 4 * stride, 6 * stride),),
            input_names=["planes"],
            output_names=["clean"],
            dynamic_shapes=(sides,),
            opset_version=18,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")  # the exporter's stack traces hold the author's paths
    return model


def from_onnx(content: bytes) -> Network:
    model = onnx.load_from_string(content)
    description = json.loads(next(entry.value for entry in model.metadata_props if entry.key == METADATA_KEY))
    network = build(Kind(description["kind"]), description["architecture"])
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, weight in network.state_dict().items():
        if weight.is_floating_point():
            weight.copy_(torch.tensor(numpy_helper.to_array(stored[name])))
    return network
