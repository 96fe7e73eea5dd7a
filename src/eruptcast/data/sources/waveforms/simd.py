"""A Numba type for four floats in one vector register, with +, - and *.

A recursive filter cannot be vectorised along time, and the compiler does not vectorise across filters
unaided. With this type, four filters cost what one does.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 4
_intrinsic: Any = intrinsic  # Its type hints keep the first argument, which callers do not pass.
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_intrinsic
def pack(typing: Any, *values: Any) -> Any:
    """``pack(a, b, c, d)`` of four float64 values."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _VECTOR([0.0] * WIDTH)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        return vector

    return _LANES(types.StarArgUniTuple(types.float64, WIDTH)), build


@_intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """One of the four values."""
    return types.float64(_LANES, types.intp), lambda context, builder, _, pair: builder.extract_element(*pair)


@_intrinsic
def magnitude(typing: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{WIDTH}f64"), arguments)

    return _LANES(_LANES), build


def _define(function: Any, instruction: str) -> None:
    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, _, pair: getattr(builder, instruction)(*pair)

    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
