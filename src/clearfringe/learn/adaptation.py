"""Training on a user's own noisy data, and keeping the new model only if it is the better one.

1. Score the starting model on the held-out pairs (`assessment`).
2. Make a short trial. If that gains nothing, stop.
3. Train for the rest of the time, and score again.
4. Write the best of all these models.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from clearfringe.denoising import Kind, Model, load_model
from clearfringe.io.folder import write_whole
from clearfringe.learn import checkpoints
from clearfringe.learn.assessment import WORTHWHILE, Score, denoiser_of, score
from clearfringe.learn.course import Course
from clearfringe.learn.material import Inputs, Material
from clearfringe.learn.recipes import Recipe
from clearfringe.learn.requests import Request
from clearfringe.learn.trainer import STEPS_PER_CHECKPOINT, Trainer
from clearfringe.networks.devices import find_device
from clearfringe.networks.files import to_onnx
from clearfringe.numerics.kernels import thread_count
from clearfringe.results import CaptureError, Cause

Tell = Callable[[str], object]

_TRIAL_STEPS = 150  # most of what training gains comes this early
_SHORTEST_FOR_A_TRIAL = 1.0  # minutes: a shorter run is a trial in itself


def _silent(text: str) -> None:
    pass


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    inputs: Inputs
    pairing: str | None
    recipe: Recipe
    epochs: float  # how often the run went through the training pixels
    scores: dict[str, Score]  # of "starting" or else "shipped", and of "existing", "trial" and "new" where there is one
    kept: str
    sigma_scale: float
    logs: Path | None  # None if the trial gained nothing, so that there was no run


class _Entry(NamedTuple):
    model: Model
    score: Score


def adapt(material: Material, out: Path, request: Request, progress: Tell = _silent, tell: Tell = _silent) -> Outcome:
    """Train, score on the held-out part, and write the best model to `out`. A run that was cut short carries on.

    A preset is an experiment, so it writes its own network whatever the scores.
    """
    deadline = time.monotonic() + 60 * request.minutes
    torch.set_num_threads(thread_count())
    find_device(request.device)
    origin = _origin(material.kind, request)
    course = Course(material, request, origin, out)
    entries: dict[str, _Entry] = {}

    def enter(name: str, model: Model) -> None:
        progress(f"Scoring the {name} model on held-out data")
        entries[name] = _Entry(model, score(denoiser_of(model), material.held_out))

    def conclude(run: Trainer, kept: str) -> Outcome:
        model, scores = entries[kept].model, {name: entry.score for name, entry in entries.items()}
        write_whole(out, model.content)
        trained = run.recipe, course.epochs(run), scores, kept, model.sigma_scale, run.folder
        return Outcome(material.kind, material.inputs, material.pairing, *trained)

    existing = _existing(out, course)
    enter(first := "shipped" if request.afresh and not request.start else "starting", origin)
    if existing and existing.content != origin.content:
        enter("existing", existing)

    pace, insists = None, request.keep_new or request.preset is not None
    timed = request.steps is None and request.minutes > _SHORTEST_FOR_A_TRIAL
    if timed and not (insists or request.afresh or checkpoints.notes(course.folder)):
        trial, started = course.trainer(_TRIAL_STEPS), time.monotonic()
        for _ in trial.run():
            progress(f"Trying whether there is anything to gain, step {trial.step} of {_TRIAL_STEPS}")
        pace = (time.monotonic() - started) / _TRIAL_STEPS
        enter("trial", course.model_of(trial))
        if entries["trial"].score.gain_over(entries[first].score) < WORTHWHILE:
            return conclude(trial, _best(entries))

    run = _train(course, deadline, pace, progress, tell)
    enter("new", course.model_of(run))
    return conclude(run, "new" if insists else _best(entries))


def _origin(kind: Kind, request: Request) -> Model:
    """The model that was named, or the one in the checkpoint of the run that was named, or else the shipped one."""
    if request.start and request.start.is_dir():
        return Model(request.start, to_onnx(checkpoints.network_in(request.start, kind), {}), request.device)
    return load_model(kind, request.start, request.device)


def _existing(out: Path, course: Course) -> Model | None:
    """The model that `out` already holds. Any other file there is refused, and so left as it is."""
    if not out.exists():
        return None
    model, request = load_model(course.material.kind, out, course.request.device), course.request
    if request.preset and not request.keep_new and model.description["training"].get("run") != course.folder.name:
        message = f"{out} holds another model, which the preset would replace. Choose another name, or --keep-new."
        raise CaptureError(message, Cause.CANNOT_WRITE)
    return model


def _best(entries: dict[str, _Entry]) -> str:
    """Of the models that beat the one which the user has, the one that gains the most."""
    held = "existing" if "existing" in entries else next(iter(entries))
    better = [name for name, entry in entries.items() if entry.score.beats(entries[held].score)]
    return max(better, key=lambda name: entries[name].score.gain_over(entries[held].score), default=held)


def _train(course: Course, deadline: float, pace: float | None, progress: Tell, tell: Tell) -> Trainer:
    """The run at its end, with as many steps as were asked for, or as fit in the time."""
    progress("Planning the run")
    steps = checkpoints.planned_steps(course.folder) or course.request.steps or course.steps_until(deadline, pace)
    run = course.trainer(steps, course.folder)
    if run.step:
        tell(f"Resuming at step {run.step} of {steps}, from the checkpoint in {run.folder}.")
    else:
        tell(f"Training for {steps} steps, and saving a checkpoint in {run.folder} after every {STEPS_PER_CHECKPOINT}.")
    for _ in run.run():
        progress(f"Training, step {run.step} of {steps}, saved up to step {run.saved_step}")
    return run
