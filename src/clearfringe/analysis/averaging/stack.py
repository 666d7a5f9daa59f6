"""Results brought onto the most typical of them, one at a time, so that little of each stays in memory."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from clearfringe.analysis.averaging.looks import Look, has_stated_sign, is_absolute
from clearfringe.analysis.forms import plane_through
from clearfringe.analysis.registration import find_shift, mismatch, move_between, moved, sign_between
from clearfringe.results import Budget, CaptureError, Cause, ErrorTerm, Measurement, Sign, Source
from clearfringe.results.provenance import Move

_WITHIN_NOISE = 2.0  # times the sigma of a difference


class Stack:
    def __init__(self, typical: Measurement, register: bool) -> None:
        self.typical, self._register, self._absolute = typical, register, is_absolute(typical)
        self._target = (typical.surface.z_mm if typical.surface else Look.of(typical).values).copy()
        if not self._absolute:
            self._target -= plane_through(self._target)
        self.values: list[np.ndarray] = []
        self.sigmas: list[np.ndarray] = []
        self.moves: list[Move] = []
        self.signs: list[int] = []
        self.all_raw = True
        self._terms: dict[tuple[Source, bool], ErrorTerm] = {}
        self._means: defaultdict[object, _RunningMean] = defaultdict(_RunningMean)

    def add(self, result: Measurement) -> None:
        # Where a standard is turned between captures, a negated astigmatism is real, and no sign is taken from it.
        open_sign = not has_stated_sign(result) and (self._register or result.phasor.sign is Sign.UNKNOWN)
        look = Look.of(result)
        move = self._move(result, look, open_sign)
        look = look.moved(move)
        sign = sign_between(self._target, look.values) if open_sign else 1
        if sign < 0 and result.phasor.sign is Sign.ASSUMED:
            self._require_mirror_image(look)
        values = sign * look.values
        if not self._absolute:
            values -= plane_through(values - self._target)
        self.values.append(values)
        self.sigmas.append(look.sigma)
        self.moves.append(move)
        self.signs.append(sign)
        self.all_raw &= look.unit_a_radian is not None

        known, variances = np.isfinite(values), defaultdict[tuple[Source, bool], np.ndarray | float](float)
        for term in look.budget:
            variances[kind := (term.source, term.shared)] += term.size**2
            self._terms[kind] = max(self._terms.get(kind, term), term, key=lambda term: term.correlation_px)
        maps = variances | {"modulation": moved(result.modulation, move), "rate": look.unit_a_radian}
        if result.surface and move == Move():
            maps |= {"x": result.surface.x_mm, "y": result.surface.y_mm}
        for name, plane in maps.items():
            if plane is not None:
                self._means[name].add(plane, known)

    def mean_of(self, name: str) -> np.ndarray:
        """Of "modulation", "rate", "x" or "y", over the results that have each pixel."""
        return self._means[name].value

    def budget(self) -> Budget:
        """That of a typical one of the results. One that lacks a term counts with zero."""
        count = np.maximum(self._means["modulation"].count, 1)
        sizes = {kind: np.sqrt(self._means[kind].total / count) for kind in self._terms}
        return Budget(tuple(replace(term, size=sizes[kind]) for kind, term in self._terms.items()))

    def _require_mirror_image(self, look: Look) -> None:
        """Steps that ran backward negate everything. A part that was turned negates only some of its shape."""
        noise = np.hypot(*(np.sqrt(np.nanmean(one.sigma**2)) for one in (look, Look.of(self.typical))))
        if mismatch(self._target, -look.values) > _WITHIN_NOISE * noise:
            raise CaptureError(
                f"Result {len(self.values) + 1} is nearly the negative of others, so either its steps ran the other "
                "way or the part was turned. Give all one sign, by the rig, the steps or --flip, and add --no-register "
                "if the part was turned.",
                Cause.SIGN_UNKNOWN,
            )

    def _move(self, result: Measurement, look: Look, open_sign: bool) -> Move:
        if not self._register or result is self.typical:
            return Move()
        ours, theirs = (one.surface and one.surface.pupil for one in (self.typical, result))
        if ours and theirs:
            return move_between(ours, theirs, result.view.region)
        return find_shift(self._target, look.values, (1, -1) if open_sign else (1,))


class _RunningMean:
    total: np.ndarray | float = 0.0
    count: np.ndarray | float = 0.0

    def add(self, plane: np.ndarray | float, known: np.ndarray) -> None:
        known = known & np.isfinite(plane)
        self.total = self.total + np.where(known, plane, 0).astype(np.float32)
        self.count = self.count + known.astype(np.float32)

    @property
    def value(self) -> np.ndarray:
        return self.total / np.where(self.count, self.count, np.float32(np.nan))
