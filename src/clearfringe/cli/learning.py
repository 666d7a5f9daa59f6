"""The reading and the telling of `clearfringe train`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from clearfringe.cli.terminal import say
from clearfringe.demodulation import demodulate
from clearfringe.denoising import Kind
from clearfringe.io import read_frames, stored
from clearfringe.io.listing import every_file
from clearfringe.learn import material
from clearfringe.learn.adaptation import Outcome
from clearfringe.results import CaptureError


def gather(inputs: list[str], data: str | None, progress: Callable[[str], None]) -> material.Material:
    progress("Reading")
    if data is None:
        try:
            demodulate(read_frames(inputs[0]))
            data = "captures"
        except CaptureError as error:
            say(f"Training on single images, since the first input is no capture: {error}", error=True)
    if data == "captures":
        return material.from_captures({name: partial(read_frames, name) for name in inputs})
    files = every_file(inputs)
    if data == "wrapped":
        stacks = ((file, stored.read_stored(file)) for file in files)
        return material.from_wrapped_maps(
            [plane * (2 * np.pi / stored.levels_a_turn(maps, file)) for file, maps in stacks for plane in maps]
        )
    return material.from_images([frame for file in files for frame in read_frames(file)])


def recount(used: material.Material, outcome: Outcome, out: Path) -> None:
    recipe = outcome.recipe
    source = used.pairing or "single looks"
    say(f"Trained the {used.kind.value} model for {recipe.steps} steps, by {recipe.objective} on {source}.")
    say(f"{'On held-out data':18}{'noise power left':>18}{'defect depth kept':>20}")
    for name, score in outcome.scores.items():
        say(f"{name + ' model':18}{score.noise_left:>18.1%}{score.defects_kept:>20.0%}")
    if outcome.kept == "new" and used.kind is Kind.PHASOR:
        say(f"Sigma was recalibrated, by a factor of {outcome.sigma_scale:.2f}.")
    say(f"Wrote the {outcome.kept} model to {out}" + ("." if outcome.kept == "new" else ": the new one is no better."))
    command = "denoise --model" if used.kind is Kind.IMAGE else "measure --model"
    say(f"Use it with `clearfringe {command}`. Logs: {outcome.logs}")
