"""Eight numbers as one Numba value, which the CPU holds in vector registers.

The compiler vectorises only long, simple loops. With these types a kernel works on eight windows, or eight
samples, at once. Operators act on each lane exactly as they would on a number alone, so no result depends on its
lane or on the width of the CPU's registers. A plain number stands for eight copies of itself.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
LANE_NUMBERS = np.arange(LANES)
_intrinsic: Any = intrinsic  # Its type hints keep the first argument, which callers do not pass.


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"vector({dtype})")


_FLOATS, _INTEGERS, _FLAGS = _Vector(types.float64), _Vector(types.int64), _Vector(types.boolean)


@register_model(_Vector)
def _model(manager: Any, kind: _Vector) -> Any:
    return models.PrimitiveModel(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    empty = context.get_value_type(kind)(None)
    first = builder.insert_element(empty, context.cast(builder, value, given, kind.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index = signature.args[:2]
    given = [(arguments[1], index)]
    if isinstance(index, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True))
    places = [context.cast(builder, *pair, types.intp) for pair in given]
    places += [context.get_constant(types.intp, 0)] * (kind.ndim - len(places))
    array = context.make_array(kind)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, places)
    return builder.bitcast(pointer, context.get_value_type(_Vector(kind.dtype)).as_pointer())


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    name = f"llvm.{name}.v{LANES}{vector.type.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), name), [vector]
    )


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The eight entries of a C-ordered array from ``index`` on. Indices that are left out are 0. None is checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return (_Vector(array.dtype)(array, index), build) if array.layout == "C" else None


@_intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Set the entries that `load` reads."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _spread(context, builder, arguments[2], value, _Vector(array.dtype))
        builder.store(vector, _pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return (types.none(array, index, value), build) if array.layout == "C" else None


@_intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Eight copies of a number."""
    kind = _FLOATS if isinstance(value, types.Float) else _INTEGERS
    return kind(value), lambda context, builder, _, given: _spread(context, builder, given[0], value, kind)


@_intrinsic
def where(typing: Any, flags: Any, chosen: Any, other: Any) -> Any:
    """As `np.where`. If both choices are plain numbers, the result holds floats."""
    kind = next((one for one in (chosen, other) if isinstance(one, _Vector)), _FLOATS)

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(given[0], *(_spread(context, builder, given[i], signature.args[i], kind) for i in (1, 2)))

    return kind(_FLAGS, chosen, other), build


@_intrinsic
def magnitude(typing: Any, floats: Any) -> Any:
    """As `np.abs`."""
    return _FLOATS(_FLOATS), lambda context, builder, _, given: _call(builder, "fabs", given[0].type, given[0])


@_intrinsic
def root(typing: Any, floats: Any) -> Any:
    """As `np.sqrt`."""
    return _FLOATS(_FLOATS), lambda context, builder, _, given: _call(builder, "sqrt", given[0].type, given[0])


@_intrinsic
def bits_set(typing: Any, integers: Any) -> Any:
    """As `np.bitwise_count`, of the bits as they are stored."""
    return _INTEGERS(_INTEGERS), lambda context, builder, _, given: _call(builder, "ctpop", given[0].type, given[0])


@_intrinsic
def add_lanes(typing: Any, vector: Any) -> Any:
    """The sum of eight integers, or how many of eight comparisons hold."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        if vector == _FLAGS:
            return builder.ctpop(builder.zext(builder.bitcast(given[0], ir.IntType(LANES)), ir.IntType(64)))
        return _call(builder, "vector.reduce.add", ir.IntType(64), given[0])

    return (types.int64(vector), build) if vector in (_FLAGS, _INTEGERS) else None


def _define(function: Any, instruction: str) -> None:
    """An operator, from LLVM's instruction for integers or the symbol of a comparison."""
    compares = not instruction[0].isalpha()

    def typer(left: Any, right: Any) -> Any:
        kinds = {one for one in (left, right) if isinstance(one, _Vector)}
        return None if len(kinds) != 1 else _FLAGS if compares else kinds.pop()

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = next(one for one in signature.args if isinstance(one, _Vector))
        pair = [_spread(context, builder, *one, kind) for one in zip(given, signature.args, strict=True)]
        if compares:
            return (builder.fcmp_ordered if kind == _FLOATS else builder.icmp_signed)(instruction, *pair)
        return getattr(builder, "f" * (kind == _FLOATS) + instruction)(*pair)

    type_callable(function)(lambda context: typer)
    for pair in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *pair)(build)


for _name, _instruction in {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "and": "and_",
    "xor": "xor",
}.items():
    _define(getattr(operator, f"__{_name}__"), _instruction)
    _define(getattr(operator, f"__i{_name}__"), _instruction)
for _name, _instruction in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "lshift": "shl"}.items():
    _define(getattr(operator, _name), _instruction)
