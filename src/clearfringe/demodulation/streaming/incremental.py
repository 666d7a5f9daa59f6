"""Demodulation one frame at a time, after "Incremental PCA algorithm for fringe pattern demodulation".

Less their mean, shifted fringes are mixtures of two images, so each frame has a place in the plane of the two leading
components. The places lie on an ellipse, and their angles around it are the steps. What lies off that plane is noise.
"""

import statistics
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import ArrayLike

from clearfringe.demodulation import validity
from clearfringe.demodulation.fitting.checks import LARGEST_DOUBT
from clearfringe.demodulation.fitting.nulled import crowd_to_one_side, is_short_arc
from clearfringe.demodulation.fitting.sampling import centred
from clearfringe.demodulation.fitting.screening import BLANK
from clearfringe.demodulation.fitting.speckle import LINE, is_speckled, phase_scatter
from clearfringe.demodulation.fitting.steps import LARGEST_FITTED_GAIN, around_ellipse, direction, from_zero, noise_gain
from clearfringe.demodulation.options import DemodulationOptions
from clearfringe.demodulation.pixels.linear import design_matrix, solve_mixed
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.pca import PrincipalComponents, gamma
from clearfringe.demodulation.stage import demodulate_steps
from clearfringe.demodulation.streaming.stretch import FEWEST_NULLED, UNSEEN, is_nulled, with_stretch
from clearfringe.demodulation.streaming.subspace import Subspace
from clearfringe.numerics.arrays import as_levels, as_view
from clearfringe.results import Bench, CaptureError, Cause, Diagnosis, Flag, Phasor
from clearfringe.results.flags import flags_of_mask

_SAMPLE = 600  # pixels by which a frame is judged before it is used
_DISTINCT = 1.2  # times the third component's power, which the second needs to be a fringe's
_CHANCE = 0.03  # correlation that a few rows of noise show by chance
_FAULTY = 0.05  # share of the residual that is smooth, as no noise is
_STRETCH = 3.0  # of a nulled phase, over the ellipse's doubt: an ellipse takes up most of a second harmonic
_SAME_POSITION = 0.1  # of the distance between the frames that differ most


class _Steps(NamedTuple):
    angles: np.ndarray
    variance: float  # of a sample
    doubt: float  # radians


class IncrementalPCA:
    """Takes frames with unknown steps one by one, in 17 bytes a pixel however many there are.

    It corrects no fault but uneven steps. Others enlarge `error`, and `clearfringe watch` corrects them.

    Args:
        mask: (H, W), True where a pixel is to be measured.

    Examples:
        >>> pca = cf.IncrementalPCA()
        >>> for frame in cf.read_frames("nudged"):
        ...     if pca.add(frame) and pca.error < 0.03:
        ...         break
        >>> pca.result().wrapped.shape
        (240, 320)

    References:
        "Incremental PCA algorithm for fringe pattern demodulation", sections 2.2 and 2.3.
    """

    def __init__(self, mask: ArrayLike | None = None) -> None:
        self._mask, self._space = mask, Subspace(flags_of_mask(None, (0, 0)))
        self._used: list[bool] = []
        self._spreads: deque[float] = deque(maxlen=15)
        self._seen: deque[int] = deque(maxlen=256)
        self._sample, self._whole_levels = np.zeros(0, int), True

    def add(self, frame: ArrayLike) -> bool:
        """Take one frame (H, W). Returns False for a blank or repeated one, which is left out."""
        levels = as_levels(frame, "frame", "H, W")
        if not self._used:
            self._start(levels.shape)
        if levels.shape != self._space.flags.shape:
            shapes = f"the shape {levels.shape}, but the first had {self._space.flags.shape}"
            raise CaptureError(
                f"Frame {len(self._used) + 1} has {shapes}. All frames must be one size.", Cause.UNLIKE_CAPTURES
            )
        sample = levels.take(self._sample).astype(float)
        sample[np.isinf(sample)] = np.nan
        spread, fingerprint = float(np.linalg.norm(centred(sample[:, None]))), hash(sample.tobytes())
        if self._spreads and BLANK * spread > max(self._spreads):  # all so far were blank, as before a lamp is lit
            self._start(levels.shape)
        usable = spread > BLANK * statistics.median(self._spreads or [0]) and fingerprint not in self._seen
        if usable:
            self._space.add(levels)
            self._whole_levels &= levels.dtype.kind != "f"
            self._spreads.append(spread)
            self._seen.append(fingerprint)
        self._used.append(usable)
        return usable

    @property
    def gamma(self) -> float:
        """The paper's indicator: small where two equal components stand out, and inf before the fourth frame.

        It says how evenly the steps are spread, and little about the phase's error.
        """
        return gamma(self._space.power, len(self._space.places))

    @property
    def eigenvalues(self) -> np.ndarray:
        """(3,) the sum of squares that each component explains, in squared levels and falling."""
        return self._space.power.copy()

    @property
    def components(self) -> np.ndarray:
        """(3, H, W) images of unit norm and arbitrary sign, with NaN at masked and missing pixels."""
        return self._decomposition().components

    @property
    def uncorrected_phase(self) -> np.ndarray:
        """(H, W) radians: the paper's arctangent of the first two components, with its ripple left in."""
        return self._decomposition().uncorrected_phase

    @property
    def error(self) -> float:
        """The predicted RMS phase error in radians, and inf until the frames determine a phase."""
        try:
            if steps := self._steps():  # from about one pixel in each 4 × 4 cell, or fewer of a large frame
                stride = max(4, int(np.sqrt(self._space.flags.size / 40_000)))
                return self._demodulate(steps, np.s_[::stride, ::stride]).rms_sigma
            return self._from_positions().rms_sigma
        except CaptureError:
            return np.inf

    def result(self) -> Phasor:
        """The phasor of the frames so far, as `demodulate` returns it.

        Raises:
            CaptureError: They do not determine a phase yet.
        """
        steps = self._steps()
        return self._demodulate(steps, np.s_[:, :]) if steps else self._from_positions()

    def _decomposition(self) -> PrincipalComponents:
        space = self._space
        return PrincipalComponents.of_images(space.planes[1:], space.flags, space.power, space.places)

    def _start(self, shape: tuple[int, ...]) -> None:
        keep = as_view(self._mask, shape)
        self._space = Subspace(flags_of_mask(keep, shape))
        pixels = np.prod(shape) if keep is None else np.flatnonzero(keep)
        self._sample = np.random.default_rng(0).choice(pixels, _SAMPLE)
        self._used = [False] * len(self._used)
        self._spreads.clear()

    def _steps(self) -> _Steps | None:
        """From the ellipse on which the frames' places lie. That needs five distinct positions."""
        space, count = self._space, len(self._space.places)
        if count < 5:
            return None
        pixels = max(space.flags.size - int(np.count_nonzero(space.flags)), 1)
        variance = max((space.discarded + space.power[2]) / (count - 3), 1e-8 * space.power[0] / count) / pixels
        # Noise alone spreads its components' powers by a few times √(frames / pixels), after Marchenko and Pastur.
        if not space.power[1] > (_DISTINCT + 3 * np.sqrt(count / pixels)) * max(space.power[2], variance * pixels):
            return None
        jitter = np.sqrt(count * variance / space.power[1])
        angles, doubt = around_ellipse(space.places[:, 0] + 1j * space.places[:, 1], jitter)
        if not doubt < LARGEST_DOUBT or noise_gain(angles) > LARGEST_FITTED_GAIN:
            return None
        return _Steps(from_zero(direction(angles) * angles), float(variance), doubt)

    def _demodulate(self, steps: _Steps, window: tuple[slice, slice]) -> Phasor:
        """Least squares with these steps, which leaves none of textbook PCA's ripple."""
        bench, flags = Bench.ideal(steps.angles), self._space.flags[window].copy()
        maps, speckle = self._solve(steps, self._space.planes[:, *window]), self._speckle(steps)
        correlation, persistent = self._noise_kind()
        # Over a short arc of the fringe, a fault bends the ellipse far more than it shows in the residual.
        too_few, phases = len(steps.angles) < FEWEST_NULLED, maps.wrapped[::4, ::4][flags[::4, ::4] == 0]
        bent = crowd_to_one_side(phases) if persistent / speckle > _FAULTY else too_few and is_short_arc(phases)
        found = Diagnosis(
            bench.with_gaps(np.array(self._used)),
            "frames",
            noise=float(np.sqrt(steps.variance)),
            noise_correlation=correlation,
            persistent_share=persistent / speckle,
            speckled=speckle > 1,
            doubt=LARGEST_DOUBT if bent else steps.doubt,
        )
        if found.speckled:
            maps.noise[:] *= np.sqrt(speckle)
        phasor = validity.judged(maps, flags, found, validity.survey(maps, flags))
        stretch = max(_STRETCH * steps.doubt, UNSEEN if too_few else 0)
        return with_stretch(phasor, stretch) if is_nulled(phasor) else phasor

    def _solve(self, steps: _Steps, planes: np.ndarray) -> Maps:
        mixing = np.column_stack([np.ones(len(steps.angles)), self._space.places])
        law = NoiseLaw(f32(steps.variance), f32(0), f32(0))
        return solve_mixed(np.ascontiguousarray(planes), mixing, design_matrix(Bench.ideal(steps.angles)), law)

    def _speckle(self, steps: _Steps) -> float:
        """How many times the residual's variance the phasor has. Alternate pixels are compared down and across."""
        planes = self._space.planes
        stride = np.resize([planes.shape[2], 1], len(self._sample))
        pixels = self._sample + np.outer(LINE, stride)
        maps = self._solve(steps, planes.reshape(len(planes), -1).take(pixels, axis=1, mode="wrap"))
        line = [Maps(*row) for row in zip(*maps, strict=True)]
        speckled = is_speckled(line[0], line[-1], np.sqrt(steps.variance / len(steps.angles)))
        return phase_scatter(line) if speckled else 1.0

    def _noise_kind(self) -> tuple[float, float]:
        """The third component is a picture of the residual: its neighbours' correlation, and its smooth share."""
        space, rows = self._space, np.s_[:: 1 + len(self._space.flags) // 32]
        third = (space.planes[3, rows] * (space.flags[rows] == 0)).astype(float)
        near, far = (
            max(0.0, np.vdot(third[:, lag:], third[:, :-lag]) / (np.vdot(third, third) + 1e-300) - _CHANCE)
            for lag in (1, 4)
        )
        smooth = far * space.power[2] / (space.power[2] + space.discarded + 1e-300)
        return float(np.clip((near - far) / (1 - far), 0, 0.9)), float(min(smooth, 0.9))

    def _from_positions(self) -> Phasor:
        """With three or four positions only the pixels can tell the steps: demodulate each position's mean frame."""
        space = self._space
        if len(space.places) < 3:
            raise CaptureError(
                f"At least 3 frames with fringes are needed, but there are {len(space.places)} so far.",
                Cause.TOO_FEW_FRAMES,
            )
        points = space.places[:, :2] @ (np.sqrt(space.power[:2]) * [1, 1j])
        leaders, reach = [0], _SAME_POSITION * abs(points - points[0]).max()
        while len(leaders) <= 4 and (apart := abs(points[:, None] - points[leaders]).min(axis=1)).max() > reach:
            leaders.append(int(apart.argmax()))
        if not 3 <= len(leaders) <= 4:
            raise CaptureError(
                "The frames so far do not show enough distinct, steady phase steps. Keep moving the fringes.",
                Cause.TOO_FEW_POSITIONS,
            )
        position = abs(points[:, None] - points[sorted(leaders)]).argmin(axis=1)
        means = np.array([[1, *space.places[position == n].mean(axis=0)] for n in range(len(leaders))], f32)
        frames = np.tensordot(means, space.planes, 1)
        if self._whole_levels and len(leaders) == len(points):  # the frames themselves, in which clipping shows again
            frames = np.rint(frames)
        frames[:, space.flags == Flag.MISSING.value] = np.nan
        phasor = demodulate_steps(frames, "auto", DemodulationOptions(self._mask))
        assert phasor.diagnosis
        return phasor.with_bench(phasor.diagnosis.bench.of_frames(position).with_gaps(np.array(self._used)))
