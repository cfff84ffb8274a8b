"""Dot products of descriptors. BLAS's threads would spin on the cores of other photos."""

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined
from scanpose.runtime.simd import LANES, muladd

BLOCK = 6
"""Rows that are multiplied together, so that each column is loaded once for all of them."""


@inlined
def block_products(rows: Array, block: Array, groups: Array, group: int, products: Array) -> None:
    """Fill (6, 16) `products` with those of a `block` of `rows` and one group of `in_lanes` columns."""
    length = rows.shape[1]
    r0, r1, r2, r3, r4, r5 = block[0], block[1], block[2], block[3], block[4], block[5]
    a = b = c = d = e = f = simd.floats(0)
    for k in range(length):
        column = simd.load(groups, (group * length + k) * LANES)
        a, b = muladd(column, rows[r0, k], a), muladd(column, rows[r1, k], b)
        c, d = muladd(column, rows[r2, k], c), muladd(column, rows[r3, k], d)
        e, f = muladd(column, rows[r4, k], e), muladd(column, rows[r5, k], f)
    for number, sums in enumerate((a, b, c, d, e, f)):
        simd.store(products, number * LANES, sums)
