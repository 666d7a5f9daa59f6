"""Denoising one grey image."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from clearfringe.denoising.grain import Grain, finest_detail, least_grain, typical_size
from clearfringe.denoising.guard import detail_share
from clearfringe.denoising.model import Ensemble, ModelFile, load_ensemble
from clearfringe.denoising.normalise import normalise, without_glints
from clearfringe.denoising.periodic import periodic_relief
from clearfringe.denoising.tiles import run_tiled
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.arrays import as_image
from clearfringe.numerics.cells import blur
from clearfringe.numerics.ranks import median, quantile

_BEYOND_MIDDLE = 2.0  # of 200 random cameras, 98 % have less noise than this times its level at the middle scale
# What the network removed from a whole image, over the noise: up to the first it stays away, at the second all returns.
_EXPLAINED, _HOPELESS = 1.2, 1.6
_FLATTEST = 0.07  # share of the pixels: there a fringe has at most a ninth of its steepest slope
_SAMPLE, _FEWEST_FLAT = 500_000, 100  # pixels
_TINY = 1e-6  # of the variation between pixels
_LONE = 4.0  # times the power of the 24 pixels around it together, which makes one pixel an impulse


def denoise(
    image: ArrayLike,
    *,
    model: ModelFile | Sequence[ModelFile] | None = None,
    ensemble: bool = False,
    guard: bool = True,
    device: str = "cpu",
) -> np.ndarray:
    """One grey image (H, W), such as a fringe frame, with less noise: float32 on the input's scale. NaN stays NaN.

    Args:
        model: A file from `clearfringe train`, or several to average. By default, the shipped model.
        ensemble: Average over all eight flips and turns, and not just two of them.
        guard: Give back the detail that the network took for noise. False gives its bare output, to compare networks.
        device: "cpu", or "cuda" to run the network on a GPU.

    Examples:
        >>> clean = np.tile(100 + 50 * np.cos(np.arange(100) / 3), (80, 1))
        >>> noisy = np.random.default_rng(0).normal(clean, 10)
        >>> print(np.std(cf.denoise(noisy) - clean) < 5)
        True
    """
    network = load_ensemble(Kind.IMAGE, model, 8 if ensemble else 2, device)
    return clean_image(as_image(image, "image"), network, guard)


def clean_image(levels: np.ndarray, network: Ensemble, guard: bool = True) -> np.ndarray:
    """The same for float32 levels, and a network that is loaded."""
    known = np.isfinite(levels)
    if not known.any():
        return levels.copy()
    whole = fill_gaps(levels)
    tamed = without_glints(whole)
    planes, mean, unit = normalise(tamed)
    clean = run_tiled(network, planes, network.stride)[0]
    if guard:
        clean = _guarded(clean, planes[0], Grain(*planes[1:, 0, 0].tolist()), network.inputs - 1)
    clean = np.float32(mean) + np.float32(unit) * clean
    # A glint that the network has kept is real, and gets its own levels back. One that it has removed was an impulse.
    kept = (tamed != whole) & (abs(clean - tamed) < abs(clean - mean))
    return np.where(known & ~kept, clean, levels)


def _guarded(clean: np.ndarray, noisy: np.ndarray, grain: Grain, scales: int) -> np.ndarray:
    """The network was told of the `grain` at this many scales."""
    told, least = max(grain[:scales]), least_grain(noisy, grain)
    excess = _beyond_noise(noisy, clean, least.largest_size)

    # Faint ripples that the network took for noise come back. It has kept the edges, so few peaks here are false.
    clean = clean + periodic_relief(noisy - clean, np.full_like(clean, told), isolation=1.5)

    # Shot noise varies across an image, so the guard goes by what each neighbourhood itself shows.
    typical = np.float32(min(told, max(grain.fine, _BEYOND_MIDDLE * least.middle)))
    noise = np.sqrt(np.maximum(cv2.blur(finest_detail(noisy) ** 2, (7, 7)), typical**2 + np.float32(_TINY**2)))
    removed = noisy - clean
    share = detail_share(removed / noise, np.ones_like(noise))

    # Where most of what went was the scene, so is an unknown part of the rest, and there is little noise to lose.
    if excess > _EXPLAINED:
        power = removed**2
        lone = power > _LONE * (25 * cv2.blur(power, (5, 5)) - power)
        share += ~lone * (1 - share) * np.float32(min((excess - _EXPLAINED) / (_HOPELESS - _EXPLAINED), 1))
    return clean + removed * share


def _beyond_noise(noisy: np.ndarray, clean: np.ndarray, most: float) -> float:
    """How many times more the network removed than noise explains, which has at most this standard deviation.

    Roughness shifts the fringes, so it shows on their slopes and not on their crests or troughs. Noise, which rises or
    falls with the light, is at least as strong on one of those as between them.
    """
    removed, level = noisy - clean, blur(clean, 1)
    for axis in (0, 1):  # banding is noise too, although no ring of the spectrum shows it
        removed -= removed.mean(axis, keepdims=True)
    slope = cv2.Sobel(level, -1, 1, 0) ** 2 + cv2.Sobel(level, -1, 0, 1) ** 2
    unclipped = cv2.dilate((noisy == noisy.max()).view(np.uint8), np.ones((5, 5))) == 0
    rows = np.s_[:: 1 + noisy.size // _SAMPLE]
    power, level, slope = (plane[rows][unclipped[rows]] for plane in (removed**2, level, slope))
    bright, excess = level > clean.mean(), typical_size(power) / (most + _TINY)
    if _FLATTEST * min(bright.sum() / 2, (~bright).sum()) < _FEWEST_FLAT:
        return excess
    # Under a narrow beam, the flattest of the bright pixels are its dim outskirts, so the brightest are asked apart.
    sides = ~bright, bright, level > median(level[bright])
    flat = max(typical_size(power[side & (slope <= quantile(slope[side], _FLATTEST))]) for side in sides if side.any())
    return max(excess, typical_size(power[bright]) / (flat + _TINY))


def fill_gaps(levels: np.ndarray) -> np.ndarray:
    """The image with the mean of its surroundings in place of each missing pixel."""
    known = np.isfinite(levels)
    if known.all():
        return levels
    mean = np.float32(levels[known].mean())
    total, count = (cv2.blur(plane, (3, 3)) for plane in (np.where(known, levels - mean, 0), known.astype(np.float32)))
    return np.where(known, levels, mean + total / np.maximum(count, 0.1))
