"""The networks. Each maps planes (B, inputs, H, W) to clean signals, and a phasor network also to their log error."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from clearfringe.networks.kinds import Kind


class Network(nn.Module):
    """A body, whose raw output this class turns into an estimate. H and W must be multiples of `stride`.

    It reads only the first `inputs` planes.
    """

    stride = 1
    head: nn.Conv2d

    def __init__(self, kind: Kind, inputs: int) -> None:
        super().__init__()
        self.kind, self.inputs, self.outputs = kind, inputs, 1 if kind is Kind.IMAGE else 4
        self.architecture: dict[str, Any] = {}

    def body(self, planes: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes[:, : self.inputs]
        if self.kind is Kind.IMAGE:
            # The change scales with the noise, so an image that has none is left alone.
            return planes[:, :1] + planes[:, 1:].amax(dim=1, keepdim=True) * self.body(0.3 * planes).float()
        smooth, gate, log_error = self.body(planes).float().split([2, 1, 1], dim=1)
        # The gate passes a pixel's own value where that beats any estimate, so detail need not fit through the layers.
        return torch.cat([smooth + torch.sigmoid(gate - 3) * (planes[:, :2] - smooth), log_error - 2], dim=1)


class WaveletDown(nn.Conv2d):
    """The dual-domain paper's DWTDown: four half-size sub-bands, stacked and mixed by a 1 × 1 convolution.

    Both steps are linear and see one 2 × 2 cell, so together they are exactly one strided convolution.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, kernel_size=2, stride=2)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        nn.init.kaiming_normal_(self.first.weight)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(functional.relu(self.first(x)))


class CompactUNet(Network):
    """The shipped models' U-Net, which never works at full resolution. `widths` are the channels at 1/2, 1/4, ..."""

    def __init__(self, kind: Kind, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(kind, inputs)
        self.stride = 2 ** len(widths)
        self.down = nn.ModuleList(WaveletDown(*pair) for pair in pairwise((inputs, *widths)))
        self.encode = nn.ModuleList(Residual(width) for width in widths)
        self.decode = nn.ModuleList(Residual(width) for width in widths)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 4 * self.outputs, 3, padding=1)
        nn.init.zeros_(self.head.weight)

    def body(self, planes: Tensor) -> Tensor:
        x, skips = planes, []
        for down, encode in zip(self.down, self.encode, strict=True):
            x = encode(down(x))
            skips.append(x)
        x = self.decode[-1](x)
        for level in reversed(range(len(self.up))):
            x = functional.interpolate(self.up[level](x), scale_factor=2.0, mode="bilinear")
            x = self.decode[level](x + skips[level])
        return functional.pixel_shuffle(self.head(x), 2)


class UNet(Network):
    """The dual-domain paper's U-Net, or with `wavelets` off its max-pooling baseline. `widths` start at full size."""

    def __init__(self, kind: Kind, inputs: int, widths: Sequence[int], wavelets: bool = True) -> None:
        super().__init__(kind, inputs)
        self.stride = 2 ** (len(widths) - 1)
        self.encode = nn.ModuleList(_two_convolutions(*pair) for pair in pairwise((inputs, *widths)))
        self.down = nn.ModuleList(WaveletDown(width, width) if wavelets else nn.MaxPool2d(2) for width in widths[:-1])
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, stride=2) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(_two_convolutions(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], self.outputs, 1)
        _initialise(self)

    def body(self, planes: Tensor) -> Tensor:
        skips = [self.encode[0](planes)]
        for level, down in enumerate(self.down):
            skips.append(self.encode[level + 1](down(skips[-1])))
        x = skips[-1]
        for level in reversed(range(len(self.up))):
            x = self.decode[level](torch.cat([self.up[level](x), skips[level]], dim=1))
        return self.head(x)


class DnCNN(Network):
    """Decay2Distill's network: plain convolutions with batch normalisation, which estimate the noise."""

    def __init__(self, kind: Kind, inputs: int, depth: int = 17, width: int = 64) -> None:
        super().__init__(kind, inputs)
        self.layers = nn.Sequential(nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU())
        for _ in range(depth - 2):
            self.layers.extend([nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU()])
        self.head = nn.Conv2d(width, self.outputs, 3, padding=1)
        _initialise(self)

    def body(self, planes: Tensor) -> Tensor:
        return self.head(self.layers(planes))


NETWORKS: dict[str, type[Network]] = {"compact": CompactUNet, "unet": UNet, "dncnn": DnCNN}


def build(kind: Kind, architecture: dict[str, Any]) -> Network:
    """A new network from its `name` and its class's arguments."""
    arguments: dict[str, Any] = architecture | {"inputs": kind.inputs_of(architecture)}
    network = NETWORKS[arguments.pop("name")](kind, **arguments)
    network.architecture = architecture
    return network


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    return nn.Sequential(first, nn.LeakyReLU(0.1), second, nn.LeakyReLU(0.1))


def _initialise(network: Network) -> None:
    """Kaiming's normal weights, and a head that starts small, so that training starts near the identity."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.kaiming_normal_(layer.weight)
    network.head.weight.data *= 0.02
