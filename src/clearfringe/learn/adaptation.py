"""Training on a user's own noisy data, and keeping the new model only if it is the better one."""

import hashlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from clearfringe.denoising import Kind, Model, load_model
from clearfringe.io.folder import write_whole
from clearfringe.learn import assessment, checkpoints, recipes
from clearfringe.learn.batches import from_list, from_simulator, random_patch
from clearfringe.learn.material import SMALLEST, Inputs, Material
from clearfringe.learn.objectives import LABEL_FREE
from clearfringe.learn.recipes import Recipe
from clearfringe.learn.simulated import simulate_phasor
from clearfringe.learn.trainer import STEPS_PER_CHECKPOINT, Trainer
from clearfringe.networks.architectures import Network, build
from clearfringe.networks.devices import find_device
from clearfringe.networks.files import from_onnx, to_onnx
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError, Cause

Tell = Callable[[str], object]

_VALIDATION_PATCHES = 16


def _silent(text: str) -> None:
    pass


@dataclass(frozen=True)
class Request:
    minutes: float = 10.0
    steps: int | None = None  # in place of `minutes`
    seed: int = 0
    objective: str | None = None
    preset: str | None = None  # a paper's network and settings, from nothing
    start: Path | None = None  # by default, the shipped model
    from_scratch: bool = False
    keep_new: bool = False
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, choices in (("objective", LABEL_FREE), ("preset", recipes.PRESETS)):
            if getattr(self, name) not in (None, *choices):
                raise CaptureError(f"The {name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")
        if not 0 < self.minutes < math.inf or self.seed < 0 or (self.steps is not None and self.steps < 1):
            raise CaptureError("The minutes and the steps must be positive, and the seed must not be negative.")


class Score(NamedTuple):
    noise_left: float
    defects_kept: float


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    inputs: Inputs
    pairing: str | None
    recipe: Recipe
    epochs: float  # how often the run went through the training pixels
    scores: dict[str, Score]  # of "new", of "starting" or else "shipped", and of "existing" if `out` was a model
    kept: str
    sigma_scale: float
    logs: Path


def adapt(material: Material, out: Path, request: Request, progress: Tell = _silent, tell: Tell = _silent) -> Outcome:
    """Train, score on the held-out part, and write the best model to `out`. A run that was cut short carries on.

    A preset is an experiment, so it writes its own network whatever the scores.
    """
    torch.set_num_threads(thread_count())
    device, origin = find_device(request.device), load_model(material.kind, request.start)
    recipe, start = _plan(material, request, origin)
    folder = out.with_name(f"{out.stem}-runs") / _fingerprint(material, request, recipe, start)
    rivals = {"starting" if start or request.start else "shipped": origin}
    if out.exists():
        rivals["existing"] = load_model(material.kind, out)
        if (
            request.preset
            and not request.keep_new
            and rivals["existing"].description["training"].get("run") != folder.name
        ):
            message = f"{out} holds another model, which the preset would replace. Choose another name, or --keep-new."
            raise CaptureError(message, Cause.CANNOT_WRITE)
    run = _train(material, request, recipe, start, folder, progress, tell)

    progress("Scoring on held-out data")
    scores = {name: _score(from_onnx(model.content).to(device), material) for name, model in rivals.items()}
    best = min(scores, key=lambda name: scores[name].noise_left)
    new = scores["new"] = _score(run.network, material)
    better = new.noise_left < scores[best].noise_left and new.defects_kept > min(0.8, scores[best].defects_kept - 0.05)
    epochs = round(run.own_pixels / _pixels(material), 3)
    outcome = partial(
        Outcome, material.kind, material.inputs, material.pairing, run.recipe, epochs, scores, logs=folder
    )
    if not (better or request.keep_new or request.preset):
        write_whole(out, rivals[best].content)
        return outcome(best, rivals[best].sigma_scale)
    scale = 1.0
    if material.kind is Kind.PHASOR:
        scale = assessment.sigma_scale(assessment.runner(run.network), assessment.under_real_noise(material.held_out))
    history = asdict(run.recipe) | {"epochs": epochs, "preset": request.preset, "run": folder.name}
    history |= {"start": start and start.version, "pairing": material.pairing}
    write_whole(out, to_onnx(run.network, history, scale, material.streaked or bool(start and start.knows_streaks)))
    return outcome("new", scale)


def _train(
    material: Material, request: Request, recipe: Recipe, start: Model | None, folder: Path, progress: Tell, tell: Tell
) -> Trainer:
    """The run at its end, with as many steps as were asked for, or as fit in the time."""
    # Simulated truth is the only teacher of a phasor network's error bar, and of what a defect looks like.
    rehearsal = None
    if material.kind is Kind.PHASOR and not request.preset:
        rehearsal = "phase-truth", from_simulator(simulate_phasor, recipe.seed + 1, steps_per_scene=12)

    def trainer(steps: int, folder: Path | None) -> Trainer:
        torch.manual_seed(recipe.seed)
        network = from_onnx(start.content) if start else build(material.kind, recipe.architecture)
        planned, draw = replace(recipe, steps=steps), from_list(material.training)
        return Trainer(network, planned, draw, folder, rehearsal, request.device, partial(_validate, material=material))

    progress("Timing a few steps")
    earlier = checkpoints.notes(folder)
    steps = json.loads(earlier["recipe"])["steps"] if earlier else request.steps
    steps = steps or min(_steps_within(request.minutes, trainer(1000, None)), recipe.steps or 10**9)
    run = trainer(steps, folder)
    if run.step:
        tell(f"Resuming at step {run.step} of {steps}, from the checkpoint in {folder}.")
    else:
        tell(f"Training for {steps} steps, and saving a checkpoint in {folder} after every {STEPS_PER_CHECKPOINT}.")
    for _ in run.run():
        progress(f"Training, step {run.step} of {steps}, saved up to step {run.saved_step}")
    return run


def _pixels(material: Material) -> int:
    return sum(example[0].size for example in material.training)


def _validate(network: Network, material: Material) -> float:
    """The noise left in a few held-out patches, which are the same each time."""
    rng = np.random.default_rng(0)
    examples = from_list(material.held_out)(0, _VALIDATION_PATCHES, rng)
    patches = [random_patch(example, material.kind, SMALLEST, rng) for example in examples]
    return assessment.noise_left(assessment.runner(network), patches, material.kind)


def _plan(material: Material, request: Request, start: Model) -> tuple[Recipe, Model | None]:
    """The recipe, with `steps` only if epochs set them, and the model to start from, if any."""
    afresh = request.from_scratch or request.preset is not None
    if request.preset:
        recipe = recipes.PRESETS[request.preset]
    else:
        recipe = replace(
            recipes.IMAGE if material.kind is Kind.IMAGE else recipes.PHASOR,
            architecture=start.description["architecture"],
        )
        single = "recorrupted2recorrupted" if material.kind is Kind.PHASOR else recipe.objective
        recipe = replace(
            recipe if afresh else recipes.fine_tuning(recipe), objective="noise2noise" if material.pairing else single
        )
    if request.objective == "noise2noise" and not material.pairing:
        raise CaptureError(
            "Noise2Noise needs two looks at each scene: repeats, or captures of six or more frames.",
            Cause.NO_SECOND_LOOK,
        )
    side = min(min(example.shape[1:]) for example in material.training) // 32 * 32
    batches = tuple((count, min(size, side)) for count, size in recipe.batches)
    steps = recipe.epochs * -(-_pixels(material) // (batches[0][0] * batches[0][1] ** 2))
    recipe = replace(
        recipe, objective=request.objective or recipe.objective, batches=batches, steps=steps, seed=request.seed
    )
    return recipe, None if afresh else start


def _fingerprint(material: Material, request: Request, recipe: Recipe, start: Model | None) -> str:
    """Names a run by all that determines it, so that only the same run resumes it."""
    digest = hashlib.sha256(repr((recipe, request.steps or request.minutes, start and start.version)).encode())
    for example in material.training:
        digest.update(example[0].tobytes())
    return digest.hexdigest()[:12]


def _steps_within(minutes: float, trial: Trainer) -> int:
    """How many steps fit in the time, from the pace of a trial run. It takes a twentieth of it, and 20 s at most."""
    times = [time.perf_counter()]
    for _ in trial.run():
        times.append(time.perf_counter())
        if times[-1] - times[0] > min(3 * minutes, 20):
            break
    pace = np.diff(times)[len(times) // 2 - 1 :].mean()
    return max(1, int((60 * minutes - (times[-1] - times[0])) / pace))


def _score(network: Network, material: Material) -> Score:
    run = assessment.runner(network)
    return Score(
        *(judge(run, material.held_out, material.kind) for judge in (assessment.noise_left, assessment.defects_kept))
    )
