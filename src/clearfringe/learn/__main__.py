"""`python -m clearfringe.learn KIND MODEL`: train a shipped model from nothing, on the simulator."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from rich.progress import track

from clearfringe.denoising import Kind
from clearfringe.io.folder import write_whole
from clearfringe.learn import carrier_examples, error_bars, recipes
from clearfringe.learn.batches import from_simulator
from clearfringe.learn.carrier_examples import simulate_carrier
from clearfringe.learn.simulated import simulate_frame, simulate_phasor
from clearfringe.learn.trainer import Trainer
from clearfringe.networks.architectures import build
from clearfringe.networks.files import to_onnx
from clearfringe.numerics.kernels import thread_count


def main(
    kind: Kind,
    model: Annotated[Path, typer.Argument(help="The ONNX file to write.")],
    runs: Annotated[Path, typer.Option(help="Where runs are logged, saved and resumed from.")] = Path("runs"),
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")] = "cpu",
) -> None:
    """Train a denoiser from nothing. The defaults made the shipped weights."""
    torch.set_num_threads(thread_count())
    torch.manual_seed(seed)
    if kind is Kind.PHASOR:
        recipe, draw = recipes.PHASOR, from_simulator(simulate_phasor, seed)
    elif kind is Kind.CARRIER:
        recipe, draw = recipes.CARRIER, from_simulator(simulate_carrier, seed)
    else:
        recipe, draw = recipes.IMAGE, from_simulator(simulate_frame, seed, steps_per_scene=3)
    recipe = replace(recipe, steps=steps or recipe.steps, seed=seed)
    network = build(kind, recipe.architecture)
    trainer = Trainer(network, recipe, draw, runs / f"{kind.value}-{recipe.steps}-{seed}", device=device)
    for _ in track(trainer.run(), "Training", total=recipe.steps, completed=trainer.step):
        pass
    scale = 1.0
    run, fresh = error_bars.runner(trainer.network), (np.random.default_rng([seed, 2, n]) for n in range(200))
    if kind is Kind.PHASOR:
        scale = error_bars.sigma_scale(run, [simulate_phasor(rng) for rng in fresh])
    elif kind is Kind.CARRIER:
        scale = carrier_examples.sigma_scale(run, [simulate_carrier(rng) for rng in fresh])
    write_whole(model, to_onnx(trainer.network, asdict(recipe), scale))


if __name__ == "__main__":
    typer.run(main)
