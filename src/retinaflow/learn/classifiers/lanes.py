"""Short vectors of floats that stay in the processor's registers, for use in compiled code.

numba vectorises a loop over an array, but not one that carries a few sums from turn to turn. These
are LLVM's own vectors, which it fits to whatever registers a processor has. Arithmetic and
comparison work lane by lane, on lanes or on lanes and a number, and round alike everywhere.
"""

# numba hands each of these functions types, and then LLVM's values, where callers give numbers.
# mypy: allow-untyped-defs

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

Lanes = Any  # it has no Python class
intrinsic: Callable[..., Any] = extending.intrinsic  # whose callers leave out the first argument

_ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_COMPARISONS = {operator.le: "<=", operator.gt: ">", operator.eq: "=="}


class _Type(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"lanes({dtype}, {count})")


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, lanes):
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _as_lanes(context, builder, value, given, lanes):
    """A number goes into every lane."""
    if isinstance(given, _Type):
        return value
    empty, first = context.get_value_type(lanes)(ir.Undefined), ir.IntType(32)(0)
    single = builder.insert_element(empty, context.cast(builder, value, given, lanes.dtype), first)
    return builder.shuffle_vector(single, empty, ir.VectorType(first.type, lanes.count)(None))


def _address(context, builder, array, given, start, lanes):
    element = builder.gep(context.make_array(given)(context, builder, array).data, [start])
    return builder.bitcast(element, context.get_value_type(lanes).as_pointer())


@intrinsic(prefer_literal=True)
def load(_, array, start, count):
    """`array.flat[start : start + count]` of a contiguous array. `count` is a constant."""
    lanes = _Type(array.dtype, count.literal_value)

    def generate(context, builder, signature, values):
        address = _address(context, builder, values[0], array, values[1], lanes)
        return builder.load(address, align=1)

    return lanes(array, types.intp, count), generate


@intrinsic
def store(_, array, start, lanes):
    """Write the lanes to a contiguous array of their type, from `array.flat[start]` on."""

    def generate(context, builder, signature, values):
        address = _address(context, builder, values[0], array, values[1], lanes)
        builder.store(values[2], address, align=1)

    return (types.void(array, types.intp, lanes), generate) if array.dtype == lanes.dtype else None


@intrinsic
def full_like(_, lanes, number):
    """Lanes of the same kind, with `number` in each."""

    def generate(context, builder, signature, values):
        return _as_lanes(context, builder, values[1], number, lanes)

    return lanes(lanes, number), generate


@intrinsic
def where(_, mask, chosen, lanes):
    """`chosen`, lanes or a number, where a comparison holds, and `lanes` elsewhere."""

    def generate(context, builder, signature, values):
        wanted = _as_lanes(context, builder, values[1], chosen, lanes)
        return builder.select(values[0], wanted, values[2])

    return lanes(mask, chosen, lanes), generate


@intrinsic
def anywhere(_, mask):
    """Whether a comparison holds in any lane."""

    def generate(context, builder, signature, values):
        bits = builder.bitcast(values[0], ir.IntType(mask.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), generate


def _define(operation) -> None:
    @intrinsic
    def apply(_, lanes, other):
        def generate(context, builder, signature, values):
            pair = values[0], _as_lanes(context, builder, values[1], other, lanes)
            if operation in _COMPARISONS:
                return builder.fcmp_ordered(_COMPARISONS[operation], *pair)
            return getattr(builder, _ARITHMETIC[operation])(*pair)

        result = _Type(types.boolean, lanes.count) if operation in _COMPARISONS else lanes
        return result(lanes, other), generate

    @overload(operation)
    def _(lanes, other):
        return (lambda lanes, other: apply(lanes, other)) if isinstance(lanes, _Type) else None


for _operation in _ARITHMETIC | _COMPARISONS:
    _define(_operation)
