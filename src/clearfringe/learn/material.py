"""A user's noisy data as examples, with a second look at the same thing as the target wherever there is one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft

from clearfringe.demodulation import interleaved_halves
from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.images import fill_gaps
from clearfringe.denoising.noise import noise_of
from clearfringe.denoising.normalise import finest_detail, normalise
from clearfringe.denoising.planes import NOISE, PILOT, PILOT_SCALE
from clearfringe.denoising.wrapped_maps import as_wrapped, phase_noise
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.arrays import as_image
from clearfringe.results import CaptureError, Phasor

SMALLEST = 64  # pixels a side


class Look(NamedTuple):
    """One noisy look at a scene: real levels, or a complex phasor with its noise. NaN where there is no value."""

    values: np.ndarray
    noise: np.ndarray | None = None
    correlation: float = 0.0


@dataclass(frozen=True)
class Material:
    kind: Kind
    training: list[np.ndarray]
    held_out: list[np.ndarray]
    pairing: str | None  # where the targets come from, if there are any
    streaked: bool = False


def from_images(images: Sequence[np.ndarray]) -> Material:
    looks = [Look(as_image(image, "image")) for image in images]
    return _assemble(Kind.IMAGE, looks, [], any(_noise_is_correlated(fill_gaps(look.values)) for look in looks))


def from_wrapped_maps(maps: Sequence[np.ndarray]) -> Material:
    noises = [(phase, phase_noise(phase)) for phase in map(as_wrapped, maps)]
    looks = [Look(np.exp(1j * phase), noise.size, noise.correlation) for phase, noise in noises]
    return _assemble(Kind.PHASOR, looks, [], any(look.correlation > 0.15 for look in looks))


def from_captures(captures: Iterable[tuple[np.ndarray, Phasor]]) -> Material:
    """From the frames of each pattern, and their raw phasor."""
    looks, halves, streaked = [], [], False
    for frames, phasor in captures:
        noise = noise_of(phasor)
        looks.append(Look(phasor.modulation * np.exp(1j * phasor.wrapped), noise.size, noise.correlation))
        streaked |= noise.streaked_share > 0.1
        if split := interleaved_halves(frames, phasor):
            first, second = (Look(values, louder * noise.size, noise.correlation) for values, louder in split)
            halves.append((first, second))
    material = _assemble(Kind.PHASOR, looks, halves, streaked or any(look.correlation > 0.15 for look in looks))
    return replace(material, streaked=streaked)


def example(look: Look, target: np.ndarray | None = None) -> np.ndarray:
    """The planes that the network gets for this look, the target in the same units, and the weights."""
    counts = np.isfinite(look.values) & (True if target is None else np.isfinite(target))
    wanted = np.full_like(look.values, np.nan) if target is None else np.where(counts, target, 0)
    if look.noise is None:
        planes, mean, unit = normalise(fill_gaps(look.values))
        return np.concatenate([planes, [(wanted - mean) / unit, counts]], dtype=np.float32)
    flat = flatten(np.angle(look.values), abs(look.values), look.noise, look.correlation)
    wanted = wanted * np.exp(-1j * flat.phase) / flat.unit - PILOT_SCALE * flat.planes[PILOT]
    counts &= ~(abs(wanted - flat.planes[0] - 1j * flat.planes[1]) > 9 * flat.planes[NOISE])  # an impulse
    return np.concatenate([flat.planes, [wanted.real, wanted.imag, counts]], dtype=np.float32)


def _assemble(kind: Kind, looks: list[Look], halves: list[tuple[Look, Look]], correlated: bool) -> Material:
    if any(min(look.values.shape) < SMALLEST for look in looks):
        raise CaptureError(f"Training needs images of at least {SMALLEST} pixels a side.")
    # Repeats are the better pairs: each is a whole capture, as noisy as the ones that the model will meet.
    repeats = list(_repeats(looks))
    pairing = "repeats" if repeats and len(repeats) >= len(halves) / 2 else "interleaved halves" if halves else None
    if pairing is None and correlated:
        raise CaptureError(
            "Neighbouring pixels share their noise, as after compression, demosaicing or banding, so a model trained "
            "on single looks would learn to keep it. Give repeats of a still scene one after the other, or captures "
            "of six or more frames."
        )
    pairs = repeats if pairing == "repeats" else halves
    scenes = [[example(a, b.values), example(b, a.values)] for a, b in pairs] or [[example(look)] for look in looks]
    return Material(kind, *_hold_out(scenes), pairing)


def _hold_out(scenes: list[list[np.ndarray]]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The last quarter of what counts in each scene. Scenes too small to cut are held out whole, one in four."""
    training, held_out = [], []
    for number, scene in enumerate(scenes):
        counted = np.cumsum(scene[0][-1].sum(axis=1))
        if len(counted) >= 2 * SMALLEST:
            cut = int(np.clip(np.searchsorted(counted, 0.75 * counted[-1]), SMALLEST, len(counted) - SMALLEST))
            training += [planes[:, :cut] for planes in scene]
            held_out += [planes[:, cut:] for planes in scene]
        else:
            (held_out if number % 4 == 1 else training).extend(scene)
    training, held_out = ([planes for planes in part if planes[-1].sum() > 500] for part in (training, held_out))
    if not (training and held_out):
        raise CaptureError(
            f"That is too little to train on and to test. Give more images, or ones of {2 * SMALLEST} rows or more."
        )
    return training, held_out


def _repeats(looks: list[Look]) -> Iterator[tuple[Look, Look]]:
    """Consecutive looks that differ by noise alone, which unlike a scene is not correlated far along diagonals."""
    for first, second in pairwise(looks):
        if first.values.shape != second.values.shape:
            continue
        if first.noise is not None:  # each capture's phase has an origin of its own
            piston = np.angle(np.nansum(first.values * second.values.conj()))
            second = second._replace(values=second.values * np.complex64(np.exp(1j * piston)))
        difference = np.nan_to_num(first.values - second.values, posinf=0, neginf=0)
        lags = abs(fft.ifft2(abs(fft.fft2(difference / (abs(difference).max() or 1))) ** 2))
        if max(lags[6:20, 6:20].max(), lags[6:20, -20:-6].max()) < 0.1 * lags[0, 0]:
            yield first, second


def _noise_is_correlated(image: np.ndarray) -> bool:
    """Whether, in the flattest parts, pixels two apart differ more than white noise would have them."""

    def quietest(planes: list[np.ndarray]) -> float:
        power = [finest_detail(plane)[: len(plane) // 16 * 16, : plane.shape[1] // 16 * 16] ** 2 for plane in planes]
        blocks = np.concatenate([part.reshape(len(part) // 16, 16, -1, 16).mean(axis=(1, 3)).ravel() for part in power])
        return float(np.quantile(blocks[blocks > 0], 0.2)) if blocks.any() else 0.0

    return min(image.shape) >= SMALLEST and quietest([image[::2, ::2], image[1::2, 1::2]]) > 1.7 * quietest([image])
