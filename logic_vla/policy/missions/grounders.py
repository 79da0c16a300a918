"""Grounders: networks from a picture to the logits of each symbol, and last of none."""

from typing import Annotated, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from torch import Tensor, nn

from logic_vla.ltl.table import Letters

Confidence = Annotated[float, Field(ge=0, lt=1)]
CameraSize = Annotated[int, Field(ge=16, le=128, multiple_of=16)]

_NONE_BIAS = 2.0  # most frames show no symbol, and a grounder that starts out seeing many ends every mission at once


def ink(pixels: Tensor) -> Tensor:
    """0 for white and 1 for black."""
    return torch.rsub(pixels.float(), 1, alpha=1 / 255)


class SiteGrounder(nn.Module):
    """For the flat scenes. It learns a few weightings of the retina's sites, and classifies their colours."""

    def __init__(self, sites: int, site_width: int, symbols: int, weightings: int = 8, width: int = 64) -> None:
        super().__init__()
        self.where = nn.Linear(sites, weightings, bias=False)
        self.what = nn.Sequential(nn.Flatten(), nn.Linear(weightings * site_width, width), nn.ReLU())
        self.name = _naming(width, symbols)

    def forward(self, sites: Tensor) -> Tensor:
        return self.name(self.what(self.where(ink(sites.mT.contiguous()))))


class CameraCard(BaseModel, frozen=True, extra="forbid"):
    scene: Literal["warehouse"]
    symbols: tuple[str, ...]
    image_size: CameraSize = 32
    confidence: Confidence = 0.0


class CameraGrounder(nn.Module):
    """For the drone's camera: three strided convolutions, then 64 units."""

    def __init__(self, card: CameraCard) -> None:
        super().__init__()
        self.card, layers = card, list[nn.Module]()
        for inputs, outputs, kernel, stride in (3, 24, 4, 4), (24, 32, 3, 2), (32, 48, 3, 2):
            layers += nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel % 2), nn.ReLU(inplace=True)
        self.what = nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * (card.image_size // 16) ** 2, 64), nn.ReLU())
        for layer in self.what:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        self.name = _naming(64, len(card.symbols))

    def forward(self, images: Tensor) -> Tensor:
        """Each picture's mean colour is taken out, and with it most of the light's and the floor's."""
        inks = ink(images).permute(0, 3, 1, 2)
        return self.name(self.what(4 * (inks - inks.mean(dim=(2, 3), keepdim=True))))


@torch.inference_mode()
def read_letters(grounder: nn.Module, frames: NDArray[np.uint8], confidence: float) -> tuple[Letters, Letters]:
    """The likeliest letters, and those taken to hold: none, where the likeliest is less sure than `confidence`."""
    chances = grounder(torch.from_numpy(frames)).softmax(-1).numpy()
    likeliest = chances.argmax(axis=1)
    return likeliest, np.where(chances.max(axis=1) >= confidence, likeliest, chances.shape[1] - 1)


def _naming(width: int, symbols: int) -> nn.Linear:
    layer = nn.Linear(width, symbols + 1)
    layer.bias.data[-1] = _NONE_BIAS
    return layer
