"""A course of training on a user's material: its lessons, its runs, and the model that a run gives."""

import hashlib
import time
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from clearfringe.denoising import Kind, Model
from clearfringe.learn import error_bars
from clearfringe.learn.batches import Draw, from_list, from_simulator, random_patch
from clearfringe.learn.examples import example
from clearfringe.learn.material import SMALLEST, Material
from clearfringe.learn.requests import TRANSPLANTED, Request, recipe_for
from clearfringe.learn.simulated import simulate_phasor
from clearfringe.learn.trainer import Lesson, Trainer
from clearfringe.learn.transplants import Transplants
from clearfringe.networks.architectures import Network, build
from clearfringe.networks.files import from_onnx, to_onnx

_VALIDATION_PATCHES = 16
_CALIBRATION_SCENES = 60
_TIMING_SHARE, _LONGEST_TIMING_S = 0.05, 20.0


class Course:
    """All that a request and its material determine, but for the number of steps."""

    def __init__(self, material: Material, request: Request, origin: Model, out: Path) -> None:
        self.material, self.request, self._origin, self._out = material, request, origin, out
        self._recipe, self._start = recipe_for(request, material, origin), None if request.afresh else origin
        self.folder = out.with_name(f"{out.stem}-runs") / self._fingerprint()

    def trainer(self, steps: int, folder: Path | None = None) -> Trainer:
        torch.manual_seed(self._recipe.seed)
        network = (
            from_onnx(self._start.content) if self._start else build(self.material.kind, self._recipe.architecture)
        )
        recipe, device = replace(self._recipe, steps=steps), self.request.device
        upright = recipe.objective == TRANSPLANTED
        return Trainer(network, recipe, self._draw, folder, self._rehearsal, device, self._validate, upright)

    def steps_until(self, deadline: float, pace: float | None) -> int:
        """How many steps fit in the time, at this many seconds each or as timed. A preset stops at its epochs."""
        pace = pace or self._pace(min(_TIMING_SHARE * (deadline - time.monotonic()), _LONGEST_TIMING_S))
        return min(max(1, int((deadline - time.monotonic()) / pace)), self._recipe.steps or 10**9)

    def _pace(self, seconds: float) -> float:
        """Of the later half of the steps in this time, since the first ones are slow."""
        timed, times = self.trainer(1000).run(), [time.monotonic()]
        for _ in timed:
            times.append(time.monotonic())
            if times[-1] - times[0] > seconds:
                break
        return float(np.diff(times)[len(times) // 2 - 1 :].mean())

    def epochs(self, run: Trainer) -> float:
        return round(run.own_pixels / self.material.pixels, 3)

    def model_of(self, run: Trainer) -> Model:
        """The run's network as its file will hold it, with a sigma that fits the user's noise, and its history."""
        material, start, scale = self.material, self._start, 1.0
        if material.kind is Kind.PHASOR:
            scenes = (self._transplants.simulated(np.random.default_rng([2, n])) for n in range(_CALIBRATION_SCENES))
            scale = error_bars.sigma_scale(error_bars.runner(run.network), scenes)
        history = asdict(run.recipe) | {"epochs": self.epochs(run), "preset": self.request.preset}
        history |= {"run": self.folder.name, "start": start and start.version, "pairing": material.pairing}
        streaks = material.teaches_streaks or bool(start and start.knows_streaks)
        content = to_onnx(run.network, history, scale, streaks, like=start.content if start else None)
        return Model(self._out, content, self.request.device)

    @cached_property
    def _transplants(self) -> Transplants:
        return Transplants(self.material, self._origin)

    @cached_property
    def _draw(self) -> Draw:
        if self._recipe.objective == TRANSPLANTED:
            return from_simulator(self._transplants.own, self._recipe.seed, pool=100)
        return from_list(self.material.examples)

    @cached_property
    def _rehearsal(self) -> Lesson | None:
        """Simulated truth keeps a phasor network's error bar, and its eye for relief that the user's parts lack."""
        if self.material.kind is not Kind.PHASOR or self.request.preset:
            return None
        simulate = self._transplants.simulated if self.material.pairing else simulate_phasor
        return "phase-truth", from_simulator(simulate, self._recipe.seed + 1, steps_per_scene=6, pool=100)

    @cached_property
    def _validation_patches(self) -> list[np.ndarray]:
        rng, examples = (
            np.random.default_rng(0),
            [example(look, other.values) for look, other in self.material.held_out],
        )
        drawn = from_list(examples)(0, _VALIDATION_PATCHES, rng)
        return [random_patch(planes, self.material.kind, SMALLEST, rng) for planes in drawn]

    def _validate(self, network: Network) -> float:
        """The bare network's distance from the other look, over the raw look's, in the same few held-out patches."""
        kind, run, after, before = self.material.kind, error_bars.runner(network), 0.0, 0.0
        last = kind.signals - 1  # the image, or the part across the phasor
        for planes in self._validation_patches:
            other, weight = planes[kind.inputs + last], planes[-1]
            after += np.sum(weight * (run(planes[: kind.inputs])[last] - other) ** 2)
            before += np.sum(weight * (planes[last] - other) ** 2)
        return float(np.sqrt(after / before)) if before else 1.0

    def _fingerprint(self) -> str:
        """Names a run by all that determines it, so that only the same run resumes it."""
        length = self.request.steps or self.request.minutes
        digest = hashlib.sha256(repr((self._recipe, length, self._origin.version)).encode())
        for scene in self.material.training:
            digest.update(scene.whole.values.tobytes())
        return digest.hexdigest()[:12]
