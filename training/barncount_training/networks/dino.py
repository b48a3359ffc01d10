"""A frozen DINOv2-small (Oquab et al. 2024), and the small neck that is trained on its tokens.

It has seen far more animals than any farm's labels hold. Training it would only make it forget.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from barncount.common.errors import ModelError
from barncount_training.networks.network import Network, Normalise
from barncount_training.networks.trunk import Mixer, pointwise

_REPOSITORY = "facebook/dinov2-small"
_WIDTH, _HEADS, _DEPTH = 384, 6, 12
_TAPS = (7, 10, 12)
_PATCH, _POSITIONS = 16, 16
_NECK_WIDTH = 128
TOKEN_WIDTH = _WIDTH * len(_TAPS)


class Dino(nn.Module):
    """From pixels to the tokens of three layers, at stride 16."""

    def __init__(self) -> None:
        super().__init__()
        try:
            weights = load_file(hf_hub_download(_REPOSITORY, "model.safetensors"))
        except OSError as error:
            raise ModelError(f"can't download {_REPOSITORY} from huggingface.co") from error
        self.normalise = Normalise()
        self.embed = nn.Conv2d(3, _WIDTH, _PATCH, _PATCH)
        self.embed.weight.data = _widened(weights["embeddings.patch_embeddings.projection.weight"])
        self.embed.bias = nn.Parameter(weights["embeddings.patch_embeddings.projection.bias"])
        positions = weights["embeddings.position_embeddings"]
        self.summary = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        grid = positions[:, 1:].mT.reshape(1, _WIDTH, 37, 37)
        grid = functional.interpolate(grid, (_POSITIONS, _POSITIONS), mode="bicubic")
        self.positions = nn.Parameter(grid.half().float().contiguous())
        self.blocks = nn.ModuleList(_Block(weights, f"encoder.layer.{n}") for n in range(_DEPTH))
        self.requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.embed(self.normalise(pixels))
        batch, _, rows, columns = patches.shape
        patches = patches + functional.interpolate(self.positions, (rows, columns), mode="bicubic")
        tokens = patches.flatten(2).transpose(1, 2)
        tokens = torch.cat([self.summary.expand(batch, 1, -1), tokens], 1)
        taps = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth in _TAPS:
                taps.append(functional.layer_norm(tokens[:, 1:], (_WIDTH,)))
        return torch.cat(taps, 2).reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def pair(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

        def scaled(name: str, scale: str) -> tuple[Tensor, Tensor]:
            (weight, bias), factors = pair(name), weights[f"{prefix}.{scale}.lambda1"]
            return weight * factors[:, None], bias * factors

        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH, 1e-6) for _ in range(2))
        for norm, name in zip(self.norms, ("norm1", "norm2"), strict=True):
            norm.weight, norm.bias = map(nn.Parameter, pair(name))
        names = ("query", "key", "value")
        self.inputs = nn.ModuleList(_linear(*pair(f"attention.attention.{n}")) for n in names)
        self.output = _linear(*scaled("attention.output.dense", "layer_scale1"))
        self.widen = _linear(*pair("mlp.fc1"))
        self.narrow = _linear(*scaled("mlp.fc2", "layer_scale2"))

    def forward(self, tokens: Tensor) -> Tensor:
        normal, heads = self.norms[0](tokens), (tokens.shape[0], -1, _HEADS, _WIDTH // _HEADS)
        query, key, value = (each(normal).reshape(heads).transpose(1, 2) for each in self.inputs)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.output(attended.transpose(1, 2).flatten(2))
        changed: Tensor = tokens + self.narrow(functional.gelu(self.widen(self.norms[1](tokens))))
        return changed


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    """Rounded to 8 bits before any training, so that the export can store a byte a weight."""
    layer = nn.Linear(*weight.mT.shape)
    steps = weight.abs().amax(1, keepdim=True).clamp(min=1e-20) / 127
    layer.weight, layer.bias = nn.Parameter((weight / steps).round() * steps), nn.Parameter(bias)
    return layer


def _widened(kernel: Tensor) -> Tensor:
    """The same as shrinking each patch of 16 pixels to DINOv2's 14, which keeps our strides."""
    shrink = functional.interpolate(torch.eye(_PATCH)[None], kernel.shape[3], mode="linear")[0]
    return (shrink @ kernel @ shrink.T).half().float()


class TokenNeck(nn.Sequential):
    """From the tokens to features at stride 8. Each step of `depth` sees 32 pixels further."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__(
            nn.Dropout2d(0.1),
            pointwise(TOKEN_WIDTH, _NECK_WIDTH),
            nn.ReLU(inplace=True),
            nn.Conv2d(_NECK_WIDTH, _NECK_WIDTH, 3, padding=1, bias=False),
            nn.BatchNorm2d(_NECK_WIDTH),
            nn.ReLU(inplace=True),
            *(Mixer(_NECK_WIDTH) for _ in range(depth)),
            pointwise(_NECK_WIDTH, 4 * width),
            nn.PixelShuffle(2),
            Mixer(width),
            Mixer(width),
        )


class DinoNetwork(Network):
    neck: TokenNeck

    def encoder(self) -> nn.Module:
        return Dino()

    def features(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.neck(inputs)
        return features
