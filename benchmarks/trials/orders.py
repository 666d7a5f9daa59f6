"""Random sequences in which one group has an accident: python -m trials.orders [COUNT [FIRST_SEED [local]]]

Only the fringe order is judged, so there is no rig, and the truth is the projector's column at each pixel. With
`local`, every sequence has a Gray code, and the accident spoils only a part of the view.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

import clearfringe as cf
from clearfringe.results import Sequence
from clearfringe.results.sequence import Black, Fringes, Gray, White
from clearfringe.simulation import Camera, pattern_light
from trials.job import pick
from trials.properties import SIGMAS, SPOT, STRAYS
from trials.setups import ABSOLUTE, SHAPE, X, Y

_WIDTH_PX = 1024
_COLUMNS = ("Jobs", "Measured", "Refused", "Wrong orders")


@dataclass
class Shot:
    """A sequence's light before the camera, and the group and frame to which something happens."""

    sequence: Sequence
    column: np.ndarray
    shown: np.ndarray  # (N, H, W), from 0 to 1
    exposure: np.ndarray  # (N, 1, 1)
    group: slice
    frame: int
    periods_px: tuple[float, float]  # of that group's fringes, and of the finest
    block: np.ndarray  # what it adds to the column

    @property
    def code(self) -> range:
        return next(frames for block, frames in self.sequence.placed() if isinstance(block, Gray))

    def shifted(self, pixels: float | np.ndarray) -> np.ndarray:
        return np.array(list(pattern_light(self.sequence, self.column + pixels, self.column)))


def nothing(shot: Shot, rng: Generator) -> None:
    pass


def blank(shot: Shot, rng: Generator) -> None:
    """The camera gave zeros, or the projector showed black."""
    pick(rng, [shot.exposure, shot.shown])[shot.frame] = 0


def stale(shot: Shot, rng: Generator) -> None:
    shot.shown[shot.frame] = shot.shown[shot.frame - 1]


def swapped(shot: Shot, rng: Generator) -> None:
    pair = min(shot.frame, len(shot.shown) - 2) + np.arange(2)
    shot.shown[pair] = shot.shown[pair[::-1]]


def dimmer(shot: Shot, rng: Generator) -> None:
    shot.exposure[pick(rng, [shot.frame, shot.frame, shot.group])] *= rng.uniform(0.3, 0.9)


def clipped(shot: Shot, rng: Generator) -> None:
    shot.exposure[pick(rng, [shot.frame, shot.group])] *= rng.uniform(1.3, 3)


def wrong_step(shot: Shot, rng: Generator) -> None:
    shot.shown[shot.frame] = shot.shifted(rng.uniform(-0.25, 0.25) * shot.periods_px[0])[shot.frame]


def gamma(shot: Shot, rng: Generator) -> None:
    shot.shown[pick(rng, [shot.group, slice(None)])] **= rng.uniform(1.4, 2.6)


def moved(shot: Shot, rng: Generator) -> None:
    """By up to a third of the finest fringe, from this frame on."""
    shot.shown[shot.frame :] = shot.shifted(rng.uniform(-1, 1) * shot.periods_px[1] / 3)[shot.frame :]


def torn(shot: Shot, rng: Generator) -> None:
    """Some rows of one of the code's frames still show the last pattern."""
    frame, rows = rng.integers(shot.code.start, shot.code.stop), rng.integers(5, SHAPE[0] // 2)
    shot.shown[frame, :rows] = shot.shown[frame - 1, :rows]


def all_torn(shot: Shot, rng: Generator) -> None:
    rows = rng.integers(5, SHAPE[0] // 3)
    shot.shown[1:, :rows] = shot.shown[:-1, :rows].copy()


def shaded(shot: Shot, rng: Generator) -> None:
    shadow = np.hypot(X - rng.uniform(0, SHAPE[1]), Y - rng.uniform(0, SHAPE[0])) < rng.uniform(10, 40)
    shot.shown[rng.integers(shot.code.start, shot.code.stop), shadow] *= rng.uniform(0, 0.4)


def slid(shot: Shot, rng: Generator) -> None:
    """The block slides over its plate, before the code or during it."""
    frame = pick(rng, [shot.code.start, rng.integers(shot.code.start, shot.code.stop)])
    shot.shown[frame:] = shot.shifted(np.roll(shot.block, rng.integers(-10, 11, 2), (0, 1)) - shot.block)[frame:]


ACCIDENTS = [nothing, blank, stale, swapped, dimmer, clipped, wrong_step, gamma, moved]
LOCAL_ACCIDENTS = [nothing, torn, all_torn, shaded, slid]


class Outcome(NamedTuple):
    accident: str
    story: str
    refusal: str | None = None
    kept: float = 0.0  # of the chosen pixels
    wrong: float = 0.0  # of the kept ones


def _accident(seed: int, local: bool) -> Callable[[Shot, Generator], None]:
    accidents = LOCAL_ACCIDENTS if local else ACCIDENTS
    return accidents[seed % len(accidents)]


def draw(seed: int, local: bool = False) -> tuple[np.ndarray, dict[str, Any], Shot, str]:
    """The frames, the options of `measure`, the truth and the story."""
    rng = np.random.default_rng(seed)
    choices = [(32,), (16,)] if local else [*ABSOLUTE, (1, 8, 64), (32,), (16,)]
    fringes, steps = pick(rng, choices), pick(rng, [3, 4, 4, 5, 6])
    blocks: list[Any] = [Fringes(fringes=fringes, steps=steps)]
    if len(fringes) == 1:
        blocks.append(Gray(int(np.log2(fringes[0])), **pick(rng, [{}, {"inverse": True}, {"complementary": True}])))
    fringe_frames = blocks[0].frames
    if len(fringes) == 1 and seed % 4 == 0:  # the code alone
        blocks, fringe_frames = [Gray(7, inverse=bool(rng.integers(2))), White(), Black()], 0
    sequence, share = Sequence(tuple(blocks), (_WIDTH_PX, 768)), rng.uniform(0.12, min(0.8, 28 / max(fringes)))
    relief = 6 * np.sin(Y / rng.uniform(15, 40)) + rng.uniform(-0.2, 0.2) * (Y - Y.mean())
    block = pick(rng, [0, 1]) * rng.uniform(-40, 40) * ((abs(X - 70) < 25) & (abs(Y - 50) < 25))
    column = _WIDTH_PX * (rng.uniform(0.07, 0.93 - share) + share * X / SHAPE[1]) + (relief + block)

    frame = int(rng.integers(sequence.frames))
    first = min(frame // steps * steps, fringe_frames)
    group = slice(first, first + steps if first < fringe_frames else None)
    shown = np.array(list(pattern_light(sequence, column, column)))
    periods_px = _WIDTH_PX / fringes[min(frame // steps, len(fringes) - 1)], _WIDTH_PX / max(fringes)
    shot = Shot(sequence, column, shown, np.ones((len(shown), 1, 1)), group, frame, periods_px, block)
    accident = _accident(seed, local)
    accident(shot, rng)

    paint = np.where(np.sin(X / 11) * np.sin(Y / 9) > 0.5, pick(rng, [1, 1, 0.4]), 1) * rng.uniform(0.5, 1)
    light = paint * shot.exposure * (rng.uniform(0.02, 0.15) + 0.75 * shot.shown)
    light = ndimage.gaussian_filter(light, rng.uniform(0.4, 0.8), mode="nearest", axes=(1, 2))
    frames = Camera(shot_gain=1e-4, read_noise=rng.uniform(0.5, 4) / 255).record(light, rng)
    options: dict[str, Any] = {"sequence": sequence}
    if fringes in ABSOLUTE[:3] and rng.random() < 0.4:
        options = {"fringes": fringes}
    if rng.random() < 0.3:
        options["mask"] = np.hypot(X - X.mean(), Y - Y.mean()) < rng.uniform(25, 60)
    patterns = f"{fringes}, {steps} steps" if fringe_frames else "a Gray code alone"
    story = f"seed {seed}, {accident.__name__} at frame {frame + 1}, {patterns}, {share:.0%} in view"
    return frames, options, shot, ", ".join([story, *options])


def try_orders(seed: int, local: bool = False, **more: Any) -> Outcome:
    frames, options, shot, story = draw(seed, local)
    accident = _accident(seed, local).__name__
    try:
        result = cf.measure(frames, **options, **more)
    except cf.CaptureError as error:
        return Outcome(accident, story, str(error))
    column = _WIDTH_PX * result.position
    nearest = np.clip(column, ndimage.minimum_filter(shot.column, SPOT), ndimage.maximum_filter(shot.column, SPOT))
    sigma_px = result.sigma * _WIDTH_PX / (2 * np.pi * result.phase_map.pattern.finest)
    wrong = (abs(column - nearest) > np.maximum(shot.periods_px[1] / 2, SIGMAS * sigma_px))[result.valid]
    return Outcome(accident, story, None, result.valid.sum() / np.sum(options.get("mask", X >= 0)), wrong.mean())


def main(count: int = 900, first: int = 0, local: bool = False) -> None:
    tallies: dict[str, Counter] = defaultdict(Counter)
    for outcome in (try_orders(seed, local) for seed in range(first, first + count)):
        if wrong := outcome.wrong > STRAYS:
            print(f"{outcome.story}: {outcome.wrong:.1%} of the orders are wrong", flush=True)
        counts = 1, not outcome.refusal, bool(outcome.refusal), wrong
        tallies[outcome.accident].update(dict(zip(_COLUMNS, map(int, counts), strict=True)))
    print(f"\n| Accident | {' | '.join(_COLUMNS)} |\n| --- |{' --: |' * len(_COLUMNS)}")
    for accident, tally in [*tallies.items(), ("all", sum(tallies.values(), Counter()))]:
        print(f"| {accident} | {' | '.join(str(tally[column]) for column in _COLUMNS)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), local="local" in sys.argv)
