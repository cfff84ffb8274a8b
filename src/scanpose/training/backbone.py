"""The first three stages of ResNet-18, as a frozen source of image features."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from scanpose.runtime.errors import ScanposeError
from scanpose.runtime.progress import log
from scanpose.training.winograd import RectifiedConvolution

MODEL, _FILE = "resnet18.a1_in1k", "model.safetensors"
STRIDE, FINE_STRIDE = 16, 8
"""The feature in column i and row j is centred on pixel (16 i, 16 j)."""
CHANNELS = 128 + 256


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = RectifiedConvolution(inputs, outputs, stride)
        self.second = RectifiedConvolution(outputs, outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return self.second.forward(self.first(features), self.shortcut(features))


class Backbone(nn.Module):
    """Batch norms are folded into the convolutions, and using stored weights needs no timm."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 7, 2, 3)
        self.fine = nn.Sequential(_Block(64, 64), _Block(64, 64), _Block(64, 128), _Block(128, 128))
        self.coarse = nn.Sequential(_Block(128, 256), _Block(256, 256))
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        """(N, H, W, 3) uint8 to (N, H / 16, W / 16, CHANNELS)."""
        fine, coarse = self.stages(pictures)
        return torch.cat([functional.avg_pool2d(fine, 3, 2, 1), coarse], dim=1).permute(0, 2, 3, 1)

    def stages(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 128, H / 8, W / 8) and (N, 256, H / 16, W / 16) features."""
        pixels = pictures.to(self.stem.weight.device, torch.float32)
        # Each picture is standardised on its own, which takes out the exposure.
        spread, mean = torch.std_mean(pixels[:, ::4, ::4], dim=(1, 2, 3), keepdim=True)
        pixels = pixels.sub_(mean).div_(spread + 10).to(self.stem.weight.dtype).permute(0, 3, 1, 2)
        fine = self.fine(functional.max_pool2d(self.stem(pixels), 3, 2, 1).relu_())
        return fine, self.coarse(fine)


def timm_model(name: str, pretrained: bool, **options: Any) -> nn.Module:
    """Its ImageNet weights are downloaded on first use."""
    import timm

    if not timm.is_model(name):
        raise ScanposeError(f"timm has no model '{name}'. Give a name such as {MODEL}.")
    try:
        if pretrained and (source := timm.get_pretrained_cfg(name)) and source.hf_hub_id:
            options["pretrained_cfg_overlay"] = {"file": _weights(source.hf_hub_id.rstrip("/"))}
        return timm.create_model(name, pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise ScanposeError(
            f"The pretrained model timm/{name} is not cached and could not be downloaded from "
            "huggingface.co. Connect to the internet for the first build."
        ) from error


def _weights(repository: str) -> str:
    """timm itself would ask the hub each time, and fall back on a pickle."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, _FILE), str):
        return cached
    log.info("Downloading %s from huggingface.co", repository)
    return hf_hub_download(repository, _FILE)


def pretrained_backbone() -> Backbone:
    source = dict(timm_model(MODEL, pretrained=True).eval().named_modules())
    backbone = Backbone()
    layers = [(backbone.stem, "conv1", "bn1")]
    for position, block in enumerate([*backbone.fine, *backbone.coarse]):
        assert isinstance(block, _Block)
        name = f"layer{position // 2 + 1}.{position % 2}"
        layers += [
            (block.first, f"{name}.conv1", f"{name}.bn1"),
            (block.second, f"{name}.conv2", f"{name}.bn2"),
        ]
        if isinstance(block.shortcut, nn.Conv2d):
            layers.append((block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1"))
    for layer, convolution, norm in layers:
        layer.load_state_dict(fuse_conv_bn_eval(source[convolution], source[norm]).state_dict())
    return backbone
