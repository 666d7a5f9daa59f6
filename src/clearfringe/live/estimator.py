"""The best phasor from an endless series of frames, in bounded memory.

Incremental PCA takes every frame, and the full fit of `demodulate` vets them a block at a time. As long as that finds
no fault, PCA's result stands. From the first fault on, the corrected blocks are averaged in its place.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from clearfringe.demodulation import DemodulationOptions, IncrementalPCA, demodulate_steps
from clearfringe.demodulation.fitting.steps import spans_the_cycle
from clearfringe.demodulation.streaming import stretch
from clearfringe.live.merging import diagnosis_of, merge
from clearfringe.results import CaptureError, Cause, Phasor

BLOCK = 24
FEWEST = 6  # frames in which tilt and loss of contrast show reliably
_FITS_AT = {FEWEST, 7, 8, 10, 12, 15, 18, 21}  # frames in a block: each fit follows about a fifth more of them
_STEADY, _TILTED = 0.03, 0.1  # radians at the view's edge, from the median frame's tilt
_WITNESSES = 2  # earlier fits that a nulled one is compared with: two in a row can be wrong alike
_SHORT_ARC = 0.55  # radians RMS, as of a tilt of 2 rad: over more, the full fit measures the response well
_UNCORRECTED = 0.3  # of the stretch that a second harmonic causes, which is about its own size
_SPOILT = 1e-4  # share of the samples that may be clipped or impulses, which incremental PCA cannot leave out


class Estimate(NamedTuple):
    phasor: Phasor
    numbers: list[int]  # of the frames that its steps belong to, among those taken


class Estimator:
    def __init__(self, options: DemodulationOptions) -> None:
        self.pca, self._options = IncrementalPCA(options.mask), options
        self.error = np.inf  # predicted RMS in radians, as of the last fit that can be trusted
        self.latest: Estimate | None = None  # of the last block that could be fitted, and those merged before it
        self._refusal, self._count = CaptureError("No frame with fringes came.", Cause.NO_FRINGES), 0
        self._block: dict[int, np.ndarray] = {}
        self._merged: Estimate | None = None
        self._forms: deque[np.ndarray] = deque(maxlen=_WITNESSES)  # of the last fits, if they were nulled
        self._faulty = self._vetted = self._fitted = False

    def add(self, frame: np.ndarray, tolerance: float) -> bool:
        """Take a frame, unless it is blank or repeated. A fit is made when it is due, or might meet `tolerance`."""
        if not self.pca.add(frame):
            return False
        self._block[self._count], self._count, self._fitted = frame, self._count + 1, False
        if len(self._block) < BLOCK:
            if len(self._block) in _FITS_AT and (self._faulty or not self._vetted or self.pca.error <= tolerance):
                self._fit()
        elif found := self._fit():
            self._block, self._vetted, self._merged = {}, True, found if self._faulty else None
        else:  # make room for frames that reach further round the cycle
            self._block = dict(list(self._block.items())[1::2])
        return True

    def catch_up(self) -> None:
        """Fit the frames that came since the last fit, if they are enough to vet or all that there is."""
        if self._block and not self._fitted and (len(self._block) >= FEWEST or not self.latest):
            self._fit()

    def result(self) -> Estimate:
        self.catch_up()
        if self.latest is None:
            raise self._refusal
        if self._faulty or not self.error < self.latest.phasor.rms_sigma:
            return self.latest
        phasor = self.pca.result()
        taken = (bench := diagnosis_of(phasor).bench).of_frames(np.isfinite(bench.steps))
        phasor = phasor.with_bench(taken)
        return Estimate(phasor, list(range(self._count - len(taken.steps), self._count)))

    def _fit(self) -> Estimate | None:
        """The block merged with the earlier ones, if it gave a phasor to trust."""
        self._fitted = True
        try:
            phasor = _without_tilted_few(np.stack(list(self._block.values())), self._options)
        except CaptureError as error:
            self._refusal = error.with_traceback(None)
            # More frames cannot unsettle steps that were rightly found, so the fit of the first of them was false.
            if np.isinf(self.error) or (error.cause is Cause.STEPS_UNDETERMINED and not self._vetted):
                self.latest, self.error = None, np.inf
            return None
        found, faults, share = Estimate(phasor, list(self._block)), _has_faults(phasor), self._stretch(phasor)
        too_soon = share and self._count < stretch.FEWEST_NULLED
        if too_soon or (faults and not spans_the_cycle(diagnosis_of(phasor).bench.steps)):
            if np.isinf(self.error):  # as good as `measure` on these frames, but no reason to stop
                self.latest = _stretched(found, share)
            return None
        self._faulty |= faults
        if self._merged and (both := merge(self._merged.phasor, phasor)):
            found = Estimate(both, self._merged.numbers + found.numbers)
        self.latest = _stretched(found, share)
        self.error = self.latest.phasor.rms_sigma
        if self._vetted and not self._faulty:
            self.error = min(self.error, self.pca.error)
        return found

    def _stretch(self, fitted: Phasor) -> float:
        """The doubt in its scale, which only a nulled view has. Right fits of it agree, and wrong ones scatter."""
        if not stretch.is_nulled(fitted) or np.nanstd(form := stretch.coarse_form(fitted)) > _SHORT_ARC:
            self._forms.clear()
            return 0.0
        shares = [stretch.disagreement(form, earlier) for earlier in self._forms]
        self._forms.append(form)
        vouched = len(shares) == _WITNESSES and self._count >= stretch.FEWEST_NULLED
        second_harmonic = float(np.linalg.norm(diagnosis_of(fitted).bench.harmonics[:1]))
        return max(*shares, _UNCORRECTED * second_harmonic, 0.0 if vouched else stretch.UNSEEN)


def _stretched(found: Estimate, share: float) -> Estimate:
    return found._replace(phasor=stretch.with_stretch(found.phasor, share)) if share else found


def _without_tilted_few(frames: np.ndarray, options: DemodulationOptions) -> Phasor:
    """Tilts are taken to average zero. Where most frames agree, the few others would tilt the result, so they go."""
    phasor = demodulate_steps(frames, "auto", options)
    tilts = diagnosis_of(phasor).bench.tilts
    apart = np.hypot(*(tilts - np.nanmedian(tilts, axis=0)).T)
    steady = apart < _TILTED
    if np.mean(apart < _STEADY) < 0.5 or steady.sum() < FEWEST - 1 or not (apart > _TILTED).any():
        return phasor
    phasor = demodulate_steps(frames[steady], "auto", options)
    return phasor.with_bench(diagnosis_of(phasor).bench.with_gaps(steady))


def _has_faults(phasor: Phasor) -> bool:
    found, bench = diagnosis_of(phasor), diagnosis_of(phasor).bench
    departures = bench.gains - 1, bench.offsets, bench.contrasts - 1, bench.tilts, bench.harmonics
    left_out = found.overexposed_share + found.underexposed_share + found.impulse_share
    misjudged = left_out > _SPOILT or found.speckled or found.copies > 0  # the noise, by incremental PCA
    return any(np.nan_to_num(values).any() for values in departures) or misjudged
