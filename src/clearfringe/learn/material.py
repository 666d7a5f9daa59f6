"""A user's noisy data as scenes to learn from, and pairs of looks that are held out to judge by."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.artefacts import remove_artefacts
from clearfringe.denoising.grain import grain_of
from clearfringe.denoising.images import fill_gaps
from clearfringe.denoising.normalise import without_glints
from clearfringe.denoising.tiles import Window
from clearfringe.denoising.wrapped_maps import as_wrapped
from clearfringe.learn.examples import example
from clearfringe.learn.looks import Look, aligned, interleaved_sets, recorrupted, repeats_in
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.arrays import as_image
from clearfringe.pipeline.wrapped import phasor_of_map, with_noise_across
from clearfringe.results import CaptureError, Cause, Phasor

SMALLEST = 64  # pixels a side
_FEWEST_VALUES = 500  # in a part of a scene that is worth keeping
_CORRELATED = 0.15  # between neighbours: less than this is taken for white noise
_STREAKED = 0.1  # of the noise's variance
# Scoring measures each pair several times. These bound its time, and leave enough pixels to show a gain of 1 %.
_MOST_PAIRS, _LARGEST_PAIR = 12, 400  # the second in pixels a side

Pair = tuple[Look, Look]


class Inputs(NamedTuple):
    """Which of the inputs are learnt from, by name."""

    used: list[str]
    unpaired: list[str]  # left out, since the others have a second look and these have none


class Scene(NamedTuple):
    whole: Look  # the least noisy that there is
    pairs: list[Pair]  # each of two looks with independent noise

    def cut(self, window: Window, with_phasors: bool = True) -> "Scene":
        def part(look: Look) -> Look:
            return (look if with_phasors else look._replace(phasor=None)).cut(window)

        return Scene(part(self.whole), [(part(first), part(second)) for first, second in self.pairs])

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.whole.values)


@dataclass(frozen=True)
class Material:
    kind: Kind
    training: list[Scene]
    held_out: list[Pair]
    pairing: str | None  # where the second looks come from, or None if they are only recorrupted copies
    inputs: Inputs

    @cached_property
    def examples(self) -> list[np.ndarray]:
        """Each scene's looks, with a true second look as the target wherever there is one."""
        if not self.pairing:
            return [example(scene.whole) for scene in self.training]
        pairs = (scene.pairs[0][::order] for scene in self.training for order in (1, -1))
        return [example(look, other.values) for look, other in pairs]

    @property
    def pixels(self) -> int:
        """Of all the examples."""
        return sum(scene.known.size for scene in self.training) * (2 if self.pairing else 1)

    @property
    def side(self) -> int:
        """Of the largest square that fits in every scene."""
        return min(min(scene.whole.values.shape) for scene in self.training)

    @property
    def is_coloured(self) -> bool:
        """Whether neighbours share their noise. It is the camera's, so most scenes show it; in a few, texture may."""
        looks = (scene.whole for scene in self.training)
        coloured = [
            look.noise.correlation > _CORRELATED if look.noise else grain_of(fill_gaps(look.values)).is_coloured
            for look in looks
        ]
        return 2 * sum(coloured) > len(coloured)

    @property
    def teaches_streaks(self) -> bool:
        """Banding can be told from scratches only by a second look."""
        noises = (scene.whole.noise for scene in self.training)
        return bool(self.pairing) and any(noise and noise.streaked_share > _STREAKED for noise in noises)


def from_images(images: Sequence[np.ndarray], names: Sequence[str] = ()) -> Material:
    return _assemble(Kind.IMAGE, [Look(_as_shown(as_image(image, "image"))) for image in images], names)


def from_wrapped_maps(maps: Sequence[np.ndarray], names: Sequence[str] = ()) -> Material:
    raws = (phasor_of_map(as_wrapped(phase)[None], None) for phase in maps)
    return _assemble(Kind.PHASOR, [Look.of(with_noise_across(raw)) for raw in raws], names)


def from_captures(captures: Iterable[tuple[str, np.ndarray, Phasor]]) -> Material:
    """From each pattern's name, frames and raw phasor. The network gets a phasor without its artefacts, as in use."""
    names, looks, sets = [], [], []
    for name, frames, phasor in captures:
        names.append(name)
        looks.append(Look.of(remove_artefacts(phasor)))
        sets.append([pair for split in interleaved_sets(frames, phasor) for pair in pairwise(split)])
    return _assemble(Kind.PHASOR, looks, names, sets)


def _as_shown(levels: np.ndarray) -> np.ndarray:
    """With glints cut down, as `denoise` shows it to the network. They would set its unit, the loss and the scores."""
    known = np.isfinite(levels)
    return np.where(known, without_glints(fill_gaps(levels)), np.nan) if known.any() else levels


def _assemble(kind: Kind, looks: list[Look], names: Sequence[str], sets: Sequence[list[Pair]] = ()) -> Material:
    """True pairs if at least half of the looks have a partner, and otherwise all the looks, each by itself."""
    names = names or [f"input {number + 1}" for number in range(len(looks))]
    for name, look in zip(names, looks, strict=True):
        if min(look.values.shape) < SMALLEST:
            raise CaptureError(f"Training needs {SMALLEST} pixels a side, and {name} has fewer.", Cause.TOO_FEW_PIXELS)

    repeats = repeats_in(looks)
    repeated, split = {*repeats, *(n + 1 for n in repeats)}, {n for n, pairs in enumerate(sets) if pairs}
    pairing: str | None
    if 2 * max(len(repeated), len(split)) < len(looks):
        pairing, used, scenes = None, set(range(len(looks))), _single_looks(looks)
    elif len(repeated) >= len(split):  # the better pairs: each is as noisy as the captures that the model will meet
        pairing, used, scenes = "repeats", repeated, (_repeated(*looks[n : n + 2]) for n in repeats)
    else:
        pairing, used, scenes = "interleaved sets of frames", split, (Scene(looks[n], sets[n]) for n in sorted(split))
    inputs = Inputs([names[n] for n in sorted(used)], [name for n, name in enumerate(names) if n not in used])
    return Material(kind, *_hold_out(scenes), pairing, inputs)


def _single_looks(looks: list[Look]) -> Iterator[Scene]:
    rng = np.random.default_rng(0)
    return (Scene(look, [recorrupted(look, rng)]) for look in looks)


def _repeated(first: Look, second: Look) -> Scene:
    second = aligned(second, first)
    return Scene(first.with_values((first.values + second.values) / 2, louder=0.5**0.5), [(first, second)])


def _hold_out(scenes: Iterable[Scene]) -> tuple[list[Scene], list[Pair]]:
    """The last quarter of the values along each scene's longer side. Of scenes too small to cut, one in four."""
    training, held_out = [], []
    for number, scene in enumerate(scenes):
        known = scene.known
        axis = int(np.argmax(known.shape))
        counted = np.cumsum(known.sum(axis=1 - axis))
        if len(counted) >= 2 * SMALLEST:
            cut = int(np.clip(np.searchsorted(counted, 0.75 * counted[-1]), SMALLEST, len(counted) - SMALLEST))
        else:
            cut = 0 if number % 4 == 1 else len(counted)
        before, after = (np.s_[:, :cut], np.s_[:, cut:]) if axis else (np.s_[:cut, :], np.s_[cut:, :])
        if known[before].sum() > _FEWEST_VALUES:
            training.append(scene.cut(before, with_phasors=False))
        if known[after].sum() > _FEWEST_VALUES:
            held_out += scene.cut(after).cut(_fullest_window(known[after])).pairs
    if not (training and held_out):
        raise CaptureError(
            f"That is too little to train on and to test. Give more images, or ones of {2 * SMALLEST} pixels or more.",
            Cause.TOO_FEW_PIXELS,
        )
    count = min(len(held_out), _MOST_PAIRS)
    return training, [held_out[n * len(held_out) // count] for n in range(count)]


def _fullest_window(known: np.ndarray) -> Window:
    """The window of at most `_LARGEST_PAIR` that holds the most values."""
    height, width = np.minimum(known.shape, _LARGEST_PAIR)
    sums = cv2.integral(known.astype(np.uint8))
    counts = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    top, left = np.unravel_index(counts.argmax(), counts.shape)
    return slice(top, top + height), slice(left, left + width)
