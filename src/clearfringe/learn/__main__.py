"""`python -m clearfringe.learn KIND MODEL`: train a shipped model from nothing, on the simulator."""

from dataclasses import asdict, replace
from pathlib import Path

import click
import numpy as np
import torch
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


@click.command(context_settings={"show_default": True})
@click.argument("kind", type=click.Choice(Kind, case_sensitive=False))
@click.argument("model", type=Path, help="The ONNX file to write.")
@click.option("--runs", type=Path, default="runs", help="Where runs are logged, saved and resumed from.")
@click.option("--steps", type=click.IntRange(1))
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--device", default="cpu", help="cpu, cuda or cuda:N.")
def main(kind: Kind, model: Path, runs: Path, steps: int | None, seed: int, device: str) -> None:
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
    main()
