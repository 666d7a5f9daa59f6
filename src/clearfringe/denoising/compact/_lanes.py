"""Eight floats that a kernel holds and computes as one value.

Numba vectorises whole loops, but cannot keep a block of sums in vector registers, which a fast matrix product needs.
These are LLVM's portable vectors, so they compile for any CPU. An index is neither checked nor counted from the end.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

_intrinsic: Any = intrinsic  # callers leave out the first argument, which Numba fills in
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)  # a product and a sum may become one instruction


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType("lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the element that the first two arguments, an array and a tuple of indices, point to."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    indices = cgutils.unpack_tuple(builder, arguments[1])
    return cgutils.get_item_pointer(context, builder, signature.args[0], array, indices)


def _filled(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the seven that follow it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, index), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write `array[index]` and the seven that follow it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, index, value), generate


@_intrinsic
def store_apart(_: Any, array: Any, index: Any, step: Any, values: Any) -> Any:
    """Store a tuple's values from `array[index]` on, `step` numbers apart. A loop over a tuple would branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        for value in cgutils.unpack_tuple(builder, arguments[3]):
            builder.store(value, builder.bitcast(address, _VECTOR.as_pointer()), align=4)
            address = builder.gep(address, [arguments[2]])

    return types.void(array, index, types.intp, values), generate


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in all lanes."""
    return _lanes(types.float32), lambda context, builder, signature, arguments: _filled(builder, *arguments)


def _define(function: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Let kernels apply a function of two numbers lane by lane."""
    type_callable(function)(lambda context: lambda first, second: _lanes if first == second == _lanes else None)
    lower_builtin(function, _lanes, _lanes)(lambda context, builder, signature, pair: instruction(builder, *pair))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
