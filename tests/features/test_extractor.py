import cv2
import numpy as np
import onnx
import pytest
import timm
import torch
import twins

from scanpose import ScanposeError
from scanpose.features.extractor import cell_centres
from scanpose.rendering import MeshRenderer
from scanpose.training.backbones import DEFAULT_BACKBONE, Backbone


@pytest.fixture(scope="module")
def images():
    renderer = MeshRenderer(twins.building())
    return [
        cv2.resize(twins.photograph(renderer, twins.in_hall(step)), (160, 128)) for step in range(0, 45, 5)
    ]


@pytest.fixture(scope="module")
def extractor(images):
    return Backbone(DEFAULT_BACKBONE).quantised(images[1:])


def test_int8_features_are_close_to_timms(extractor, images):
    sample = images[0][::4, ::4]
    standard = torch.from_numpy((images[0] - sample.mean()) / (sample.std() + 10)).float().permute(2, 0, 1)
    reference = timm.create_model(
        DEFAULT_BACKBONE, pretrained=True, features_only=True, out_indices=[3]
    ).eval()
    expected = reference(standard[None])[0][0].flatten(1).T
    found = torch.from_numpy(extractor.cell_features(images[0][None])[0, :, 128:])
    assert torch.cosine_similarity(found, expected).mean() > 0.95


def test_no_sum_can_saturate_without_vnni(extractor):
    """AVX2 adds two products of a byte and a weight in 16 bits."""
    tensors = map(
        onnx.numpy_helper.to_array, onnx.load_from_string(extractor.network.graph).graph.initializer
    )
    weights = [values for values in tensors if values.ndim == 4]
    assert len(weights) == 15 and {values.dtype for values in weights} == {np.dtype(np.int8)}
    assert max(2 * 255 * np.abs(values.astype(int)).max() for values in weights) < 2**15


@pytest.mark.parametrize("size", [(160, 128), (101, 37), (16, 1), (1, 1)])
def test_every_size_gives_one_feature_a_cell(extractor, images, size):
    image = cv2.resize(images[0], size)
    assert extractor.cell_features(image[None]).shape == (1, len(cell_centres(*size)), 384)


@pytest.mark.parametrize(("name", "message"), [("resnet0", "no model"), ("vit_tiny_patch16_224", "strides")])
def test_a_backbone_that_cannot_serve_is_refused(name, message):
    with pytest.raises(ScanposeError, match=message):
        Backbone(name)
