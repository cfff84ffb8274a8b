"""3x3 convolutions with a quarter of the multiplications, by Winograd's F(4x4, 3x3).

The matrices are those of Lavin and Gray 2016. PyTorch's own float32 convolution on a CPU is direct.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from scanpose.geometry import Array
from scanpose.runtime import simd
from scanpose.runtime.kernels import inlined, kernel
from scanpose.runtime.simd import LANES, Vector, muladd

_STEP, _SIDE = 4, 6
"""A tile of 6x6 input pixels gives 4x4 output pixels."""
_FILTER_TRANSFORM = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]])


class RectifiedConvolution(nn.Conv2d):
    """A frozen 3x3 convolution, plus an optional shortcut, then a ReLU. Channels come in sixteens."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, 1)

    def forward(self, features: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if self.stride != (1, 1) or not features.is_cpu or features.dtype != torch.float32:
            result = super().forward(features)
            return (result if shortcut is None else result.add_(shortcut)).relu_()
        assert self.bias is not None
        pixels = _channels_last(features)
        products = torch.bmm(torch.from_numpy(_to_tiles(pixels)), self._filters).numpy()
        output = np.empty((*pixels.shape[:3], self.out_channels), np.float32)
        added = output[:0] if shortcut is None else _channels_last(shortcut)
        _from_tiles(products, self.bias.numpy(), added, output)
        return torch.from_numpy(output).permute(0, 3, 1, 2)

    @cached_property
    def _filters(self) -> Tensor:
        """(36, inputs, outputs)"""
        transform = _FILTER_TRANSFORM / 24
        return torch.einsum("ay,bx,oiyx->abio", transform, transform, self.weight).flatten(0, 1).contiguous()


def _channels_last(features: Tensor) -> Array:
    return features.permute(0, 2, 3, 1).contiguous().numpy()


@kernel
def _to_tiles(pixels: Array) -> Array:
    """(N, H, W, C) to (36, tiles, C)."""
    count, height, width, channels = pixels.shape
    rows, columns = -(-height // _STEP), -(-width // _STEP)
    tiles = np.empty((_SIDE * _SIDE, count * rows * columns, channels), np.float32)
    # One row of tiles, transformed downwards, with zeros either side.
    strip = np.zeros((_SIDE, columns * _STEP + 2, channels), np.float32)
    blank, line, plane = np.zeros((width, channels), np.float32), strip[0].size, tiles[0].size
    for picture in range(count):
        for row in range(rows):
            lines = [
                pixels[picture, y] if 0 <= y < height else blank
                for y in range(_STEP * row - 1, _STEP * row + _SIDE - 1)
            ]
            a, b, c, d, e, f = lines
            for at in range(0, width * channels, LANES):
                upper = simd.load(a, at), simd.load(b, at), simd.load(c, at)
                lower = simd.load(d, at), simd.load(e, at), simd.load(f, at)
                _store_spread(upper + lower, strip, channels + at, line)
            for y in range(_SIDE):
                for column in range(columns):
                    source = y * line + _STEP * column * channels
                    target = _SIDE * y * plane + ((picture * rows + row) * columns + column) * channels
                    for at in range(0, channels, LANES):
                        _store_spread(_load_six(strip, source + at, channels), tiles, target + at, plane)
    return tiles


@kernel
def _from_tiles(products: Array, bias: Array, added: Array, output: Array) -> None:
    """(36, tiles, C) to (N, H, W, C), adding `bias` and, unless it is empty, `added`."""
    count, height, width, channels = output.shape
    rows, columns = -(-height // _STEP), -(-width // _STEP)
    strip = np.empty((_SIDE, columns * _STEP, channels), np.float32)
    line, plane = strip[0].size, products[0].size
    for picture in range(count):
        for row in range(rows):
            for y in range(_SIDE):
                for column in range(columns):
                    source = _SIDE * y * plane + ((picture * rows + row) * columns + column) * channels
                    target = y * line + _STEP * column * channels
                    for at in range(0, channels, LANES):
                        four = _gather(_load_six(products, source + at, plane))
                        for x in range(_STEP):
                            simd.store(strip, target + x * channels + at, four[x])
            for x in range(width):
                for at in range(0, channels, LANES):
                    four = _gather(_load_six(strip, x * channels + at, line))
                    for y in range(min(_STEP, height - _STEP * row)):
                        target = ((picture * height + _STEP * row + y) * width + x) * channels + at
                        value = four[y] + simd.load(bias, at)
                        if len(added):
                            value += simd.load(added, target)
                        simd.store(output, target, max(value, 0.0))


@inlined
def _load_six(array: Array, at: int, step: int) -> tuple[Vector, ...]:
    upper = simd.load(array, at), simd.load(array, at + step), simd.load(array, at + 2 * step)
    at += 3 * step
    return (*upper, simd.load(array, at), simd.load(array, at + step), simd.load(array, at + 2 * step))


@inlined
def _store_spread(six: tuple[Vector, ...], array: Array, at: int, step: int) -> None:
    """The input transform along one axis."""
    a, b, c, d, e, f = six
    even, odd = muladd(c, -4.0, e), muladd(b, -4.0, d)
    simd.store(array, at, muladd(a, 4.0, muladd(c, -5.0, e)))
    simd.store(array, at + step, even + odd)
    simd.store(array, at + 2 * step, even - odd)
    simd.store(array, at + 3 * step, muladd(d - b, 2.0, e - c))
    simd.store(array, at + 4 * step, muladd(d - b, -2.0, e - c))
    simd.store(array, at + 5 * step, muladd(b, 4.0, muladd(d, -5.0, f)))


@inlined
def _gather(six: tuple[Vector, ...]) -> tuple[Vector, Vector, Vector, Vector]:
    """The output transform along one axis."""
    a, b, c, d, e, f = six
    return (
        a + (b + c) + (d + e),
        muladd(d - e, 2.0, b - c),
        muladd(d + e, 4.0, b + c),
        muladd(d - e, 8.0, b - c) + f,
    )
