"""Taking frames from a source until a stopping rule holds."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from clearfringe.demodulation import DemodulationOptions
from clearfringe.live.arrivals import Arrival
from clearfringe.live.developing import Developer, Reading
from clearfringe.live.estimator import FEWEST, Estimator
from clearfringe.live.motion import Motion
from clearfringe.live.sources import Source
from clearfringe.numerics.arrays import as_levels, as_view
from clearfringe.results import CaptureError, Phasor


@dataclass(frozen=True)
class Rule:
    """When to stop: the predicted error is within `tolerance`, or gamma is low or at a minimum."""

    stop: Literal["error", "gamma", "gamma-minimum"] = "error"
    tolerance: float = 0.05  # radians, RMS
    gamma: float = 0.1

    def __post_init__(self) -> None:
        if not (self.tolerance >= 0 and self.gamma >= 0):
            raise CaptureError(f"The tolerance and gamma must be 0 or more, not {self.tolerance} and {self.gamma}.")

    def holds(self, error: float, gammas: list[float]) -> bool:
        if self.stop == "error":
            return error <= self.tolerance
        if self.stop == "gamma":
            return gammas[-1] <= self.gamma
        return len(gammas) >= 3 and np.inf > gammas[-3] > gammas[-2] < gammas[-1]


class Watch:
    """One live measurement. Its attributes are what a live view shows."""

    def __init__(self, rule: Rule, options: DemodulationOptions | None = None, reading: Reading | None = None) -> None:
        self.rule, self._options, self._reading = rule, options or DemodulationOptions(), reading or Reading()
        self.estimator = Estimator(self._options)
        self._developer: Developer | None = None
        self._arrived = 0
        self.frame: np.ndarray | None = None
        self.names: list[str] = []  # of the frames taken
        self.curves: list[tuple[int, float, float]] = []  # frames taken, error, gamma
        self.left_out: Counter[str] = Counter()  # frames, by reason
        self._motion: Motion | None = None

    def run(
        self, source: Source, timeout: float, interrupted: Callable[[], bool], show: Callable[["Watch"], object]
    ) -> str | None:
        """Returns None once the rule holds, or else why the watch ended."""
        deadline = time.monotonic() + timeout
        for arrival in source:
            if arrival and self._take(arrival) and self._finished():
                return None
            show(self)
            if self._arrived >= self._range.stop:
                return self._last_chance("the last of its frames had come")
            if interrupted():
                return self._last_chance("it was interrupted")
            if time.monotonic() > deadline:
                return self._last_chance("time ran out")
        return self._last_chance("the source ended or was lost")

    def result(self) -> tuple[Phasor, list[str]]:
        """The best raw phasor, and the names of the frames that its steps belong to."""
        raw, numbers = self.estimator.result()
        assert self._developer
        return replace(raw, view=self._developer.view), [self.names[n] for n in numbers]

    @property
    def _range(self) -> range:
        first, last = self._reading.frames or (1, None)
        return range(first - 1, last or sys.maxsize)

    def _take(self, arrival: Arrival) -> bool:
        """Returns whether the estimate changed."""
        self.left_out.update({"came too fast": arrival.skipped, "could not be read": arrival.unreadable})
        if arrival.pixels is None:
            return False
        self._arrived += 1
        if self._arrived - 1 not in self._range:
            return False
        height, width = arrival.pixels.shape[:2]
        if self._developer is None:  # the first frame shows the sensor's size
            self._developer = Developer(self._reading, (width, height))
            self._options = self._options.within(self._developer.view)
            self.estimator = Estimator(self._options)
        if (width, height) != self._developer.view.sensor:
            self.left_out["had another size"] += 1
            return False
        ready = self._developer.develop(arrival)
        if not ready and self._arrived - 1 > self._range.start:  # it is like the first colour frame, which waits
            self.left_out["had not moved"] += 1
        taken = [self._add(name, levels) for name, levels in ready]
        return any(taken)

    def _add(self, name: str, levels: np.ndarray) -> bool:
        frame = as_levels(levels, "frame", "H, W")
        self._motion = self._motion or Motion(frame.shape, as_view(self._options.mask, frame.shape))
        self.frame = frame
        if not self._motion.moved(frame):
            self.left_out["had not moved"] += 1
            return False
        if not self.estimator.add(frame, self.rule.tolerance):
            self.left_out["were blank or repeated"] += 1
            return False
        self._motion.keep(frame)
        self.names.append(name)
        self.curves.append((len(self.names), self.estimator.error, self.estimator.pca.gamma))
        return True

    def _finished(self) -> bool:
        if not self.rule.holds(self.estimator.error, [gamma for *_, gamma in self.curves[-3:]]):
            return False
        self.estimator.catch_up()  # gamma can be content with frames that determine no phase
        return bool(np.isfinite(self.estimator.error))

    def _last_chance(self, reason: str) -> str | None:
        self.estimator.catch_up()
        return None if len(self.names) >= FEWEST and self._finished() else reason
