"""A user's noisy data as examples, with a second look at the same thing as the target wherever there is one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation import interleaved_halves
from clearfringe.denoising.flatten import flatten
from clearfringe.denoising.images import fill_gaps
from clearfringe.denoising.noise import noise_of
from clearfringe.denoising.normalise import normalise
from clearfringe.denoising.planes import NOISE, PILOT, PILOT_SCALE
from clearfringe.denoising.wrapped_maps import as_wrapped, phase_noise
from clearfringe.learn.looks import Look, aligned, noise_is_correlated, repeats_in
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.arrays import as_image
from clearfringe.results import CaptureError, Cause, Phasor

SMALLEST = 64  # pixels a side
_CORRELATED = 0.15  # between neighbours: less than this is taken for white noise
_STREAKED = 0.1  # of the noise's variance

Pair = tuple[Look, Look]


class Inputs(NamedTuple):
    """Which of the inputs are learnt from, by name."""

    used: list[str]
    unpaired: list[str]  # left out, since the others have a second look and these have none


@dataclass(frozen=True)
class Material:
    kind: Kind
    training: list[np.ndarray]
    held_out: list[np.ndarray]
    pairing: str | None  # where the targets come from, if there are any
    inputs: Inputs
    streaked: bool = False


def from_images(images: Sequence[np.ndarray], names: Sequence[str] = ()) -> Material:
    looks = [Look(as_image(image, "image")) for image in images]
    return _assemble(Kind.IMAGE, looks, {}, [noise_is_correlated(fill_gaps(look.values)) for look in looks], names)


def from_wrapped_maps(maps: Sequence[np.ndarray], names: Sequence[str] = ()) -> Material:
    noises = [(phase, phase_noise(phase)) for phase in map(as_wrapped, maps)]
    looks = [Look(np.exp(1j * phase), noise.size, noise.correlation) for phase, noise in noises]
    return _assemble(Kind.PHASOR, looks, {}, [look.correlation > _CORRELATED for look in looks], names)


def from_captures(captures: Iterable[tuple[str, np.ndarray, Phasor]]) -> Material:
    """From each pattern's name, frames and raw phasor."""
    names, looks, halves, streaked = [], [], {}, []
    for number, (name, frames, phasor) in enumerate(captures):
        names.append(name)
        noise = noise_of(phasor)
        looks.append(Look(phasor.modulation * np.exp(1j * phasor.wrapped), noise.size, noise.correlation))
        streaked.append(noise.streaked_share > _STREAKED)
        if split := interleaved_halves(frames, phasor):
            first, second = (Look(values, louder * noise.size, noise.correlation) for values, louder in split)
            halves[number] = first, second
    correlated = [banded or look.correlation > _CORRELATED for look, banded in zip(looks, streaked, strict=True)]
    return replace(_assemble(Kind.PHASOR, looks, halves, correlated, names), streaked=any(streaked))


def example(look: Look, target: np.ndarray | None = None) -> np.ndarray:
    """The planes that the network gets for this look, the target in the same units, and the weights."""
    counts = np.isfinite(look.values) & (True if target is None else np.isfinite(target))
    wanted = np.full_like(look.values, np.nan) if target is None else np.where(counts, target, 0)
    if look.noise is None:
        planes, mean, unit, _ = normalise(fill_gaps(look.values))
        return np.concatenate([planes, [(wanted - mean) / unit, counts]], dtype=np.float32)
    flat = flatten(np.angle(look.values), abs(look.values), look.noise, look.correlation)
    wanted = wanted * np.exp(-1j * flat.phase) / flat.unit - PILOT_SCALE * flat.planes[PILOT]
    counts &= ~(abs(wanted - flat.planes[0] - 1j * flat.planes[1]) > 9 * flat.planes[NOISE])  # an impulse
    return np.concatenate([flat.planes, [wanted.real, wanted.imag, counts]], dtype=np.float32)


def _assemble(
    kind: Kind, looks: list[Look], halves: dict[int, Pair], correlated: list[bool], names: Sequence[str]
) -> Material:
    """Pairs if at least half of the looks have a partner, and otherwise all the looks, each by itself."""
    names = names or [f"input {number + 1}" for number in range(len(looks))]
    for name, look in zip(names, looks, strict=True):
        if min(look.values.shape) < SMALLEST:
            raise CaptureError(f"Training needs {SMALLEST} pixels a side, and {name} has fewer.", Cause.TOO_FEW_PIXELS)

    repeats = repeats_in(looks)
    repeated = {*repeats, *(number + 1 for number in repeats)}
    # Repeats are the better pairs: each is a whole capture, as noisy as the ones that the model will meet.
    if len(repeated) >= len(halves):
        pairing, paired = "repeats", repeated
        pairs = [(looks[number], aligned(looks[number + 1], looks[number])) for number in repeats]
    else:
        pairing, paired, pairs = "interleaved halves", set(halves), list(halves.values())

    if 2 * len(paired) >= len(looks):
        scenes = [[example(a, b.values), example(b, a.values)] for a, b in pairs]
        unpaired = [name for number, name in enumerate(names) if number not in paired]
        return Material(kind, *_hold_out(scenes), pairing, Inputs([names[n] for n in sorted(paired)], unpaired))
    _require_white_noise([name for name, coloured in zip(names, correlated, strict=True) if coloured], len(looks))
    return Material(kind, *_hold_out([[example(look)] for look in looks]), None, Inputs(list(names), []))


def _require_white_noise(correlated: list[str], count: int) -> None:
    """Noise is the camera's, so most inputs show it. In a few, fine texture can pass for it."""
    if 2 * len(correlated) > count:
        raise CaptureError(
            f"In {len(correlated)} of {count} inputs, such as {correlated[0]}, neighbouring pixels share their noise, "
            "as after compression, demosaicing or banding. A model that saw each scene once would learn to keep it. "
            "Give repeats of a still scene one after the other, or captures of six or more frames.",
            Cause.CORRELATED_NOISE,
        )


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
            f"That is too little to train on and to test. Give more images, or ones of {2 * SMALLEST} rows or more.",
            Cause.TOO_FEW_PIXELS,
        )
    return training, held_out
