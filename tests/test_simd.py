import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from eruptcast.bits import count_bits, highest_bit, lowest_bit
from eruptcast.compiled import kernel
from eruptcast.simd import add_lanes, load, magnitude, root, store, where


@kernel
def lane_by_lane(x, y, out):
    a, b = load(x, 1), load(y, (1, 0))
    store(out, 0, where((a < b) ^ (a == 1.0), a * b + 2, root(magnitude(1 - a)) / b))
    return add_lanes(a >= b)


@kernel
def bit_places(words):
    return count_bits(words[0]), lowest_bit(words[0]), highest_bit(words[0])


@given(arrays(np.float64, 9), arrays(np.float64, (2, 8)))
def test_each_lane_is_computed_as_numpy_computes_it(x, y):
    out, a, b = np.empty(8), x[1:], y[1]
    assert lane_by_lane(x, y, out) == np.sum(a >= b)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out, np.where((a < b) ^ (a == 1), a * b + 2, np.sqrt(np.abs(1 - a)) / b))


@given(st.integers(0, 2**64 - 1))
def test_bits_are_counted_and_found(word):
    lowest = (word & -word).bit_length() - 1 if word else 64
    assert bit_places(np.array([word], np.uint64)) == (word.bit_count(), lowest, word.bit_length() - 1)
