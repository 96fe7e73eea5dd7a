"""The CPU's instructions on 64-bit words, for kernels that hold sets as bits."""

from typing import Any, cast

from numba import types
from numba.extending import intrinsic


@cast(Any, intrinsic)
def count_bits(context: Any, word: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


@cast(Any, intrinsic)
def lowest_bit(context: Any, word: Any) -> Any:
    """The place of the lowest bit that is set; 64 if none is."""

    def emit(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.cttz(words[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), emit


@cast(Any, intrinsic)
def highest_bit(context: Any, word: Any) -> Any:
    """The place of the highest bit that is set; -1 if none is."""

    def emit(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        zeros = builder.ctlz(words[0], context.get_constant(types.boolean, False))
        return builder.sub(context.get_constant(types.int64, 63), zeros)

    return types.int64(types.uint64), emit
