"""What an ONNX file holds beside its graph: the project's description of the model, and its weights.

The `onnx` package takes longer to import than a measurement takes, so these few fields are read by their numbers in
ONNX's schema.
"""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from clearfringe.networks.kinds import METADATA_KEY

_GRAPH, _METADATA = 7, 14  # of a ModelProto
_KEY, _VALUE = 1, 2  # of an entry of the metadata
_INITIALIZER = 5  # of a GraphProto
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9  # of a TensorProto
_FLOAT = 1


def description_of(content: bytes) -> dict[str, Any]:
    metadata = {entry[_KEY][0].decode(): entry[_VALUE] for entry in map(_fields, _fields(content)[_METADATA])}
    return json.loads(metadata[METADATA_KEY][0])


def weights_of(content: bytes) -> dict[str, np.ndarray]:
    """By their names in PyTorch."""
    (graph,) = _fields(content)[_GRAPH]
    return {
        tensor[_NAME][0].decode(): np.frombuffer(tensor[_RAW_DATA][0], "<f4").reshape(tensor[_DIMS])
        for tensor in map(_fields, _fields(graph)[_INITIALIZER])
        if tensor[_DATA_TYPE] == [_FLOAT]
    }


def _fields(message: bytes) -> dict[int, list[Any]]:
    """The values of each field of a protocol buffer."""
    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields
