import numpy as np
import timm
import torch

from scanpose.training.augmentation import augment, inpaint_holes
from scanpose.training.backbone import MODEL, pretrained_backbone


def test_the_folded_backbone_computes_what_timm_does():
    pictures = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (1, 70, 90, 3), np.uint8))
    sample = pictures[:, ::4, ::4].float()
    standard = ((pictures - sample.mean()) / (sample.std() + 10)).permute(0, 3, 1, 2)
    reference = timm.create_model(MODEL, pretrained=True, features_only=True, out_indices=(2, 3)).eval()
    torch.testing.assert_close(
        list(pretrained_backbone().stages(pictures)), reference(standard), atol=2e-3, rtol=0
    )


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
