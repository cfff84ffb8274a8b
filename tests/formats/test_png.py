import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from scanpose.formats.png import encode_png


@pytest.mark.parametrize(
    ("shape", "kind"), [((1, 1), np.uint8), ((1, 1), np.uint16), ((37, 50), np.uint16), ((9, 5, 3), np.uint8)]
)
def test_pillow_reads_the_same_pixels(shape, kind):
    pixels = np.random.default_rng(0).integers(0, 300, shape).astype(kind)
    np.testing.assert_array_equal(Image.open(io.BytesIO(encode_png(pixels))), pixels)


def test_every_thread_writes_the_same_bytes():
    def walls():
        return [encode_png(np.full((2, 200), depth, np.uint16)) for depth in range(65_536)]

    with ThreadPoolExecutor() as pool:
        assert pool.submit(walls).result() == walls()
