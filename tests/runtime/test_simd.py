"""The vector layer is built on Numba's internals, so each operation is compared with NumPy's."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scanpose.runtime import simd
from scanpose.runtime.simd import LANES

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(0, 20, (2, LANES)).astype(np.float32)
M, N = RANDOM.integers(-1000, 1000, (2, LANES), np.int32)
B[3], N[5] = A[3], M[5]  # Ties tell < from <=.


def bits(flags):
    return sum(1 << lane for lane in np.flatnonzero(flags).tolist())


@numba.njit
def operators(first, second):
    a, b = simd.load(first, 0), simd.load(second, 0)
    in_place = a
    in_place += b
    in_place *= 2
    in_place -= a
    out = np.empty((11, LANES), first.dtype)
    results = a + b, a - b, a * b, 3 - a, a * 3, in_place, min(a, b), max(a, b), max(2, a), min(a, 2)
    for row, result in enumerate(results):
        simd.store(out, row * LANES, result)
    simd.store(out, 10 * LANES, simd.where(a < b, a, 7))
    masks = a < b, a <= b, a > b, a >= b, a == b, (a > 0) & (b > 0), (a > 0) | (b > 0)
    return out, [simd.bits(mask) for mask in masks], simd.total(a), simd.highest(a)


@pytest.mark.parametrize(("a", "b"), [(A, B), (M, N)], ids=["floats", "integers"])
def test_operators_and_reductions(a, b):
    out, masks, total, highest = operators(a, b)
    assert_array_equal(out[:6], [a + b, a - b, a * b, 3 - a, a * 3, (a + b) * 2 - a])
    assert_array_equal(out[6:10], [np.minimum(a, b), np.maximum(a, b), np.maximum(2, a), np.minimum(a, 2)])
    assert_array_equal(out[10], np.where(a < b, a, 7))
    expected = a < b, a <= b, a > b, a >= b, a == b, (a > 0) & (b > 0), (a > 0) | (b > 0)
    assert masks == [bits(flags) for flags in expected]
    assert (total, highest) == (pytest.approx(a.sum(), abs=1e-4), a.max())


def test_nan_fails_every_comparison_and_clamps_to_the_bound():
    out, masks, _, _ = operators(np.full(LANES, np.nan, np.float32), B)
    assert masks[:6] == [0] * 6
    assert_array_equal(out[6:8], [B, B])


@numba.njit
def float_functions(first, second, whole):
    a, b = simd.load(first, 0), simd.load(second, 0)
    wide = simd.doubles(a) * simd.doubles(b)
    exact = np.empty(LANES)
    simd.store(exact, 0, wide)
    rounded = simd.floor(a), simd.ceil(a), simd.absolute(a), simd.sqrt(simd.absolute(a)), a / b, 1.0 / a
    converted = simd.floats(wide), simd.floats(simd.load(whole, 0)), simd.floats(5)
    out = np.empty((11, LANES), np.float32)
    for row, result in enumerate(rounded + converted + (simd.muladd(a, b, a), simd.muladd(2.0, b, 1))):
        simd.store(out, row * LANES, result)
    return out, exact


def test_float_functions_and_conversions():
    out, exact = float_functions(A, B, M)
    assert_array_equal(out[:6], [np.floor(A), np.ceil(A), abs(A), np.sqrt(abs(A)), A / B, 1 / A])
    assert_array_equal(out[6:9], [A * B, M, np.full(LANES, 5)])
    assert_allclose(out[9:], [A * B + A, 2 * B + 1], atol=1e-3)  # Fused on some CPUs, and not on others.
    assert_array_equal(exact, A.astype(float) * B.astype(float))


@numba.njit
def integer_functions(first, second, fractions):
    m, n, a = simd.load(first, 0), simd.load(second, 0), simd.load(fractions, 0)
    lanes = simd.lane_numbers()
    bitwise = m & n, m | n, m << 3, m >> 3, 1024 >> lanes, m / 7
    others = lanes, simd.ints(a), simd.ints(9), simd.float_bits(a), simd.lookup(m, n & 15)
    out = np.empty((11, LANES), np.int32)
    for row, result in enumerate(bitwise + others):
        simd.store(out, row * LANES, result)
    return out, [simd.first_lane(0x8000 | 1 << lane) for lane in range(LANES)]


def test_integer_functions_and_conversions():
    out, first_lanes = integer_functions(M, N, A)
    lanes = np.arange(LANES)
    assert_array_equal(
        out[:6], [M & N, M | N, M << 3, M.view(np.uint32) >> 3, 1024 >> lanes, np.trunc(M / 7)]
    )
    assert_array_equal(out[6:], [lanes, np.trunc(A), np.full(LANES, 9), A.view(np.int32), M[N & 15]])
    assert first_lanes == lanes.tolist()


@numba.njit
def loads_and_stores(values, pixels, positions, out, depth, colour):
    x, y, z = simd.load_three(values, 1)
    left, right = simd.gather_pairs(values, simd.load(positions, 0))
    for row, result in enumerate((x, y, z, left, right)):
        simd.store(out, row * LANES, result)
    simd.store_where(out, 5 * LANES, x > 0.0, x)
    simd.store_tile(depth, 7 + 2, 7, x)
    simd.store_tile(colour, 3 * (7 + 2), 3 * 7, simd.load(pixels, 0))


def test_loads_and_stores_need_no_alignment_and_touch_nothing_else():
    values = RANDOM.normal(size=50).astype(np.float32)
    positions = RANDOM.integers(49, size=LANES, dtype=np.int32)
    out, depth = np.full((6, LANES), 9, np.float32), np.zeros((6, 7), np.float32)
    colour = np.zeros((6, 7, 3), np.uint8)
    loads_and_stores(values, M, positions, out, depth, colour)
    x, around = values[1:17], [(1, 1), (2, 1)]
    assert_array_equal(out[:3].ravel(), values[1:49])
    assert_array_equal(out[3:], [values[positions], values[positions + 1], np.where(x > 0, x, 9)])
    assert_array_equal(depth, np.pad(x.reshape(4, 4), around))
    assert_array_equal(colour, np.pad(M.view(np.uint8).reshape(4, 4, 4)[..., :3], [*around, (0, 0)]))


def test_a_store_into_an_array_of_another_type_does_not_compile():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda out: simd.store(out, 0, simd.ints(1)))(np.empty(LANES, np.float32))


def test_rows_go_into_lanes_padded_with_nan():
    rows = np.arange(36.0).reshape(18, 2)
    lanes = simd.in_lanes(rows)
    assert_array_equal(lanes[0], rows[:16].T)
    assert_array_equal(lanes[1], np.pad(rows[16:].T, [(0, 0), (0, 14)], constant_values=np.nan))
