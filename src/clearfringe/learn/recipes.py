"""Training settings: those of the shipped models, and those of the papers."""

from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Recipe:
    """With the data and the starting weights, all that determines a trained model."""

    architecture: dict[str, Any]
    objective: str
    batches: tuple[tuple[int, int], ...]  # count and size of the patches, taken in turn
    optimiser: Literal["muon", "adam"]
    rate: float
    schedule: Literal["linear", "held", "stepped"] = "linear"
    largest_gradient: float = 1.0
    steps: int = 0
    epochs: int = 0  # sets `steps` from the amount of data
    seed: int = 0

    def rate_at(self, step: int) -> float:
        """Linear: a short warm-up, then a straight line down to nothing. Held: that line starts in the last third.

        Stepped: halved after each fifth.
        """
        if self.schedule == "stepped":
            return self.rate * 0.5 ** (5 * step // self.steps)
        left = 1 - step / self.steps
        decay = min(3 * left, 1) if self.schedule == "held" else left
        return self.rate * min((step + 1) / min(100, self.steps / 5), 1) * decay


# Small patches bring variety, and large ones context.
PHASOR = Recipe(
    {"name": "compact", "widths": [24, 40, 64, 64]},
    "phase-truth",
    ((12, 64), (6, 96), (4, 128)),
    "muon",
    0.006,
    steps=48_000,
)
IMAGE = Recipe(
    {"name": "compact", "widths": [32, 48, 64, 64], "inputs": 4},
    "image-truth",
    ((16, 64), (6, 96)),
    "muon",
    0.006,
    steps=24_000,
)
CARRIER = Recipe(
    {"name": "compact", "widths": [16, 32, 48, 48]},
    "carrier-truth",
    ((8, 64), (4, 96)),
    "muon",
    0.005,
    "held",
    steps=15_000,
)

PRESETS = {
    "dual-domain": Recipe(
        {"name": "unet", "widths": [48] * 5}, "dual-domain", ((1, 256),), "adam", 1.5e-4, "stepped", epochs=100, seed=42
    ),
    "decay2distill": Recipe({"name": "dncnn"}, "push-pull", ((16, 40),), "adam", 1e-3, "stepped", epochs=400),
}
# What the dual-domain paper compares with: max pooling in place of wavelets, and no loss in the frequency domain.
PRESETS["dual-domain-baseline"] = replace(
    PRESETS["dual-domain"],
    architecture=PRESETS["dual-domain"].architecture | {"wavelets": False},
    objective="dual-domain-spatial",
)


def fine_tuning(recipe: Recipe) -> Recipe:
    """Gentler, to keep what the starting weights know. Every gradient is clipped, so all lessons weigh alike."""
    return replace(recipe, rate=recipe.rate / 3, largest_gradient=0.01)
