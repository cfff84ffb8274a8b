"""Pretrained networks from timm, and their conversion into the map's feature extractor."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional

from scanpose.features.extractor import FINE_STRIDE, STRIDE, FeatureExtractor, standardise
from scanpose.features.networks import OnnxNetwork
from scanpose.geometry import Array
from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log

DEFAULT_BACKBONE = "resnet18.a1_in1k"
_WEIGHTS_FILE = "model.safetensors"


def timm_model(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """`timm.create_model`, with weights from safetensors only. They are downloaded on first use."""
    name = name.removeprefix("timm/")
    if not timm.is_model(name):
        raise ScanposeError(f"timm has no model '{name}'. Give a name such as {DEFAULT_BACKBONE}.")
    try:
        if pretrained and (source := timm.get_pretrained_cfg(name)) and source.hf_hub_id:
            options["pretrained_cfg_overlay"] = {"file": _weights(source.hf_hub_id.rstrip("/"))}
        return timm.create_model(name, pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise ScanposeError(f"timm cannot give '{name}' as a backbone: {error}") from error


def _weights(repository: str) -> str:
    """timm itself would ask the hub each time, and fall back on a pickle."""
    if isinstance(cached := try_to_load_from_cache(repository, _WEIGHTS_FILE), str):
        return cached
    log.info("Downloading %s from huggingface.co", repository)
    try:
        return hf_hub_download(repository, _WEIGHTS_FILE)
    except Exception as error:  # A broken download raises its HTTP client's errors, which vary by version.
        raise ScanposeError(
            f"The pretrained model {repository} is not cached, and its download from huggingface.co failed "
            f"({type(error).__name__}). Connect to the internet, check the name, and run again."
        ) from error


class Backbone(nn.Module):
    """The stages of a pretrained timm model at strides of 8 and 16, as `FeatureExtractor` describes them."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        untrained: Any = timm_model(name, pretrained=False, features_only=True)
        strides = untrained.feature_info.reduction()
        if FINE_STRIDE not in strides or STRIDE not in strides:
            raise ScanposeError(
                f"The backbone {name} has no features at strides of {FINE_STRIDE} and {STRIDE} pixels. "
                f"Give a convolutional one, such as {DEFAULT_BACKBONE}."
            )
        stages = strides.index(FINE_STRIDE), strides.index(STRIDE)
        self.stages = timm_model(name, pretrained=True, features_only=True, out_indices=stages)
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        fine, coarse = self.stages(images.permute(0, 3, 1, 2))
        cells = torch.cat([functional.avg_pool2d(fine, 3, 2, 1), coarse], dim=1)
        return cells.permute(0, 2, 3, 1)

    def quantised(self, images: Iterable[Array]) -> FeatureExtractor:
        """In int8, with ranges that suit these (H, W, 3) uint8 images."""
        graph = to_onnx(self, torch.zeros(1, 240, 320, 3), ["cells"])
        inputs = ({"input": standardise(image[None])} for image in images)
        logging.disable(logging.WARNING)  # The quantiser advises steps that exporting has already taken.
        try:
            with tempfile.TemporaryDirectory() as scratch:
                path = Path(scratch, "int8.onnx")
                quantization.quantize_static(
                    onnx.load_from_string(graph),
                    path,
                    SimpleNamespace(get_next=lambda: next(inputs, None)),
                    quantization.QuantFormat.QOperator,
                    op_types_to_quantize=["Conv", "Add", "MaxPool", "Relu", "Clip"],
                    per_channel=True,
                    # With 7-bit weights, sums cannot saturate on a CPU without VNNI.
                    reduce_range=True,
                    activation_type=quantization.QuantType.QUInt8,
                    extra_options={"CalibMovingAverage": True},
                )
                return FeatureExtractor(self.name, OnnxNetwork(path.read_bytes()))
        finally:
            logging.disable(logging.NOTSET)


def to_onnx(network: nn.Module, example: Tensor, outputs: list[str]) -> bytes:
    """A graph whose input may differ from the `example` along every axis but the last."""
    axes = {"input": {axis: f"axis{axis}" for axis in range(example.dim() - 1)}}
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The newer exporter needs onnxscript, and is slower.
        names: dict[str, Any] = {"input_names": ["input"], "output_names": outputs, "dynamic_axes": axes}
        torch.onnx.export(network, (example,), file, dynamo=False, **names)
    return bytes(file.getvalue())
