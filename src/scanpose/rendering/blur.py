"""Motion blur: each pixel is averaged along the way that its surface point moves."""

import numpy as np

from scanpose.geometry import Array, Camera
from scanpose.rendering.pixels import flat, pack, unpack
from scanpose.runtime import simd
from scanpose.runtime.kernels import kernel
from scanpose.runtime.simd import LANES, muladd

_TAP_SPACING, _MOST_TAPS = 1.4, 32


def blur(colour: Array, depth: Array, camera: Camera, motion: Array) -> Array:
    """Blur (H, W, 3) colours by `motion`: a pinhole camera's (6,) turn and shift along its own axes."""
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32)
    blurred = _smear(pack(colour), flat(depth, np.float32), depth.shape, lens, motion.astype(np.float32))
    return unpack(blurred, depth.shape)


@kernel
def _smear(packed: Array, depth: Array, shape: tuple[int, ...], lens: Array, m: Array) -> Array:
    height, width = shape
    out = np.empty_like(packed)
    for row in range(height):
        v = simd.floats(row)
        y = (v - lens[3]) / lens[1]
        for column in range(0, width, LANES):
            u = simd.floats(simd.lane_numbers() + column)
            x, z = (u - lens[2]) / lens[0], simd.load(depth, row * width + column)
            nearness = simd.where((z > 0.0) & (u < width), 1.0 / z, 0.0)
            across = ((x * m[5] - m[3]) * nearness + x * y * m[0] - (x * x + 1.0) * m[1] + y * m[2]) * lens[0]
            down = ((y * m[5] - m[4]) * nearness + (y * y + 1.0) * m[0] - x * y * m[1] - x * m[2]) * lens[1]
            length = simd.highest(max(simd.absolute(across), simd.absolute(down)))
            taps = min(int(length / _TAP_SPACING + 1.3), _MOST_TAPS)
            red_blue, green = simd.ints(0), simd.ints(0)
            for tap in range(taps):
                share = (tap + 0.5) / taps - 0.5
                xs = simd.ints(min(max(muladd(across, share, u) + 0.5, 0.0), width - 1))
                ys = simd.ints(min(max(muladd(down, share, v) + 0.5, 0.0), height - 1))
                pixels = simd.gather_pairs(packed, ys * width + xs)[0]
                red_blue, green = red_blue + (pixels & 0xFF00FF), green + ((pixels >> 8) & 255)
            mean = simd.ints(muladd(simd.floats(red_blue & 0xFFFF), 1 / taps, 0.5))
            mean |= simd.ints(muladd(simd.floats(green), 1 / taps, 0.5)) << 8
            mean |= simd.ints(muladd(simd.floats(red_blue >> 16), 1 / taps, 0.5)) << 16
            simd.store(out, row * width + column, mean)
    return out
