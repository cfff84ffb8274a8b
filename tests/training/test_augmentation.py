import numpy as np

from scanpose.rendering.holes import inpaint_holes
from scanpose.training.augmentation import augment


def test_holes_take_the_colour_around_them():
    known = np.ones((60, 80), bool)
    known[10:40, 20:70] = False
    filled = inpaint_holes((known[..., None] * (200, 100, 50)).astype(np.uint8), known)
    assert np.abs(filled - np.array([200, 100, 50])).max() <= 3


def test_occluded_pixels_are_not_labelled():
    known, shares = np.ones((240, 320), bool), []
    for seed in range(30):
        white, black = np.full((240, 320, 3), 255, np.uint8), np.zeros((240, 320, 3), np.uint8)
        picture, shown = augment(white, known, black, np.random.default_rng(seed))
        assert np.percentile(picture[shown], 3) > 60
        shares.append(shown.mean())
    assert min(shares) < 0.9
