"""The training runs, all on one budget within each experiment."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from material import NOISES, add_noise, photographs, wrapped_maps

from clearfringe.denoising import Kind
from clearfringe.io.folder import write_whole
from clearfringe.learn.batches import from_list
from clearfringe.learn.examples import example
from clearfringe.learn.looks import Look
from clearfringe.learn.objectives import LABEL_FREE
from clearfringe.learn.recipes import PRESETS, Recipe
from clearfringe.learn.trainer import Trainer
from clearfringe.networks.architectures import build
from clearfringe.networks.files import to_onnx

FOLDER = Path("runs/papers")
SEEDS = (42, 100, 2026)
VARIANTS = {  # wavelet down-sampling, and the objective
    "Baseline": (False, "dual-domain-spatial"),
    "Frequency loss": (False, "dual-domain"),
    "Wavelets": (True, "dual-domain-spatial"),
    "Both": (True, "dual-domain"),
}
COMPARED = ["clean", *LABEL_FREE, "push-pull-literal", "push-pull-aligned"]
COMPARED = [name for name in COMPARED if name not in ("dual-domain-spatial", "recorrupted-coloured")]

SMALL_RUNS = {
    name: Recipe({"name": "compact", "widths": [24, 40, 48]}, name, ((8, 48),), "muon", 0.01, steps=1200)
    for name in COMPARED
} | {
    f"{name} {seed}": Recipe(
        {"name": "unet", "widths": [16, 32, 48], "wavelets": wavelets},
        objective,
        ((8, 64),),
        "muon",
        0.01,
        steps=800,
        seed=seed,
    )
    for name, (wavelets, objective) in VARIANTS.items()
    for seed in SEEDS
}
# Each takes a little over 30 minutes of one core.
PRESET_STEPS = {"dual-domain": 3100, "dual-domain-baseline": 3100, "decay2distill": 270}
PRESET_RUNS = {f"preset {name}": replace(PRESETS[name], steps=steps) for name, steps in PRESET_STEPS.items()}
RUNS = SMALL_RUNS | PRESET_RUNS


def model_file(name):
    return FOLDER / f"{name}.onnx"


def train(name, data):
    """Objectives learn from one copy of each photograph under each noise, and Decay2Distill's preset from one under
    Gaussian noise. The dual-domain paper's variants and presets learn from wrapped maps, as there.
    """
    if model_file(name).exists():
        return name
    recipe, rng, examples = RUNS[name], np.random.default_rng(0), []
    if name in COMPARED:
        for clean in photographs(data / "bsd68"):
            for noise in NOISES:
                noisy, again = (add_noise(clean, noise, rng) for _ in range(2))
                examples.append(example(Look(noisy), {"clean": clean, "noise2noise": again}.get(name)))
    elif name == "preset decay2distill":
        examples = [example(Look(add_noise(clean, "Gaussian 25", rng))) for clean in photographs(data / "bsd68")]
    else:
        examples = [example(Look(noisy)) for *_, noisy in wrapped_maps(200, 1, "Sensor", period=None)]
    torch.manual_seed(recipe.seed)
    trainer = Trainer(build(Kind.IMAGE, recipe.architecture), recipe, from_list(examples), FOLDER / name)
    for _ in trainer.run():
        pass
    write_whole(model_file(name), to_onnx(trainer.network, {}))
    return name
