"""What a user asks of training, and the recipe that follows from it and from their data."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from clearfringe.denoising import Kind, Model
from clearfringe.learn import recipes
from clearfringe.learn.material import Material
from clearfringe.learn.objectives import LABEL_FREE
from clearfringe.learn.recipes import Recipe
from clearfringe.results import CaptureError, Cause

TRANSPLANTED = "transplanted-noise"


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

    @property
    def afresh(self) -> bool:
        """Whether the network starts from random weights."""
        return self.from_scratch or self.preset is not None


def recipe_for(request: Request, material: Material, origin: Model) -> Recipe:
    """It has `steps` only if a paper's epochs set them."""
    if request.objective == "noise2noise" and not material.pairing:
        raise CaptureError(
            "Noise2Noise needs two looks at each scene: repeats, or captures of six or more frames.",
            Cause.NO_SECOND_LOOK,
        )
    if request.preset:
        recipe = recipes.PRESETS[request.preset]
    else:
        shipped = recipes.IMAGE if material.kind is Kind.IMAGE else recipes.PHASOR
        recipe = replace(shipped, architecture=origin.description["architecture"], objective=_best_objective(material))
        recipe = recipe if request.afresh else recipes.fine_tuning(recipe)
    batches = tuple((count, min(size, material.side // 32 * 32)) for count, size in recipe.batches)
    steps = recipe.epochs and recipe.epochs * math.ceil(material.pixels / (batches[0][0] * batches[0][1] ** 2))
    objective = request.objective or recipe.objective
    return replace(recipe, objective=objective, batches=batches, steps=steps, seed=request.seed)


def _best_objective(material: Material) -> str:
    if material.pairing:
        return TRANSPLANTED if material.kind is Kind.PHASOR else "noise2noise"
    if material.is_coloured:
        return "recorrupted-coloured"
    return "recorrupted2recorrupted" if material.kind is Kind.PHASOR else "dual-domain-sharp"
