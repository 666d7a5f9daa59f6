"""The training loop: repeatable from a seed, and resumable."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from clearfringe.learn import checkpoints
from clearfringe.learn.batches import Draw, as_batch, random_patch
from clearfringe.learn.muon import Muon
from clearfringe.learn.objectives import OBJECTIVES, terms_of
from clearfringe.learn.recipes import Recipe
from clearfringe.networks.architectures import Network
from clearfringe.networks.devices import STAND_IN, find_device, forward

Lesson = tuple[str, Draw]  # an objective, and the examples that it is applied to

STEPS_PER_CHECKPOINT = 100


class Trainer:
    """A network in training. Its `folder` gets TensorBoard logs and a checkpoint, from which a later run carries on.

    Args:
        rehearsal: A second lesson, given on every third step, so that the network does not forget it.
        device: Any but the CPU computes in bfloat16, if it can.
        validate: Scores the network for the logs, at each checkpoint.
        upright: Never exchange rows and columns, since a real bench's noise runs along one of them.
    """

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        draw: Draw,
        folder: Path | None = None,
        rehearsal: Lesson | None = None,
        device: str = "cpu",
        validate: Callable[[Network], float] | None = None,
        upright: bool = False,
    ) -> None:
        self.device = find_device(device)
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe, self.folder, self.step, self._validate = recipe, folder, 0, validate
        self._upright = upright
        lesson = recipe.objective, draw
        self._lessons: Sequence[Lesson] = [lesson, lesson, rehearsal] if rehearsal else [lesson]
        # Unlike float16, it needs no scaling of the loss, whose state a checkpoint would have to carry.
        able = device == STAND_IN or (device != "cpu" and torch.cuda.is_bf16_supported(False))
        self._half = torch.bfloat16 if able else None
        if recipe.optimiser == "muon":  # which suits only the inner convolutions
            inner = {name: p for name, p in network.named_parameters() if p.ndim > 1 and "head" not in name}
            outer = [p for name, p in network.named_parameters() if name not in inner]
            self._optimisers = {Muon(inner.values(), recipe.rate): 1, torch.optim.Adam(outer, betas=(0.9, 0.99)): 0.1}
        else:
            self._optimisers = {torch.optim.Adam(network.parameters()): 1}
        if folder and checkpoints.notes(folder):
            self.step = checkpoints.load_state(folder, self._identity(), self.network, list(self._optimisers))
        self.saved_step = self.step

    @property
    def own_pixels(self) -> int:
        """How many pixels of its own examples the network has been shown, rehearsals aside."""
        own = (step for step in range(self.step) if self._lesson(step) is self._lessons[0])
        return sum(count * size**2 for count, size in map(self._patches, own))

    def run(self) -> Iterator[float]:
        """Train to the recipe's end, yielding each step's loss."""
        with ExitStack() as stack:
            log = stack.enter_context(SummaryWriter(str(self.folder), purge_step=self.step)) if self.folder else None
            while self.step < self.recipe.steps:
                objective, draw = self._lesson(self.step)
                terms = self._advance(objective, draw)
                loss = sum(terms.values())
                if log:
                    log.add_scalar(f"loss/{objective}", loss, self.step)
                    for name, value in terms.items() if len(terms) > 1 else ():
                        log.add_scalar(f"{objective}/{name}", value, self.step)
                self.step += 1
                if self.folder and (self.step % STEPS_PER_CHECKPOINT == 0 or self.step == self.recipe.steps):
                    if log and self._validate:
                        log.add_scalar("held out/distance", self._validate(self.network), self.step - 1)
                    checkpoints.save_state(
                        self.folder, self._identity(), self.step, self.network, list(self._optimisers)
                    )
                    self.saved_step = self.step
                yield loss

    def _lesson(self, step: int) -> Lesson:
        return self._lessons[step % len(self._lessons)]

    def _patches(self, step: int) -> tuple[int, int]:
        """Their count and size."""
        return self.recipe.batches[step // len(self._lessons) % len(self.recipe.batches)]

    def _advance(self, objective: str, draw: Draw) -> dict[str, float]:
        """One step. Returns the terms of its loss."""
        # All chance follows from the seed and the step, so a resumed run equals an unbroken one.
        rng, kind = np.random.default_rng([self.recipe.seed, 1, self.step]), self.network.kind
        torch.manual_seed(self.recipe.seed * 10**9 + self.step)
        count, size = self._patches(self.step)
        patches = [random_patch(example, kind, size, rng, self._upright) for example in draw(self.step, count, rng)]
        batch = as_batch(patches, kind, self.device)
        self.network.train()
        loss = OBJECTIVES[objective](
            partial(forward, self.network, half=self._half), batch, self.step / self.recipe.steps
        )
        self.network.zero_grad()
        terms = terms_of(loss)
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.largest_gradient, error_if_nonfinite=True)
        for optimiser, share in self._optimisers.items():
            optimiser.param_groups[0]["lr"] = share * self.recipe.rate_at(self.step)
            optimiser.step()
        return {name: float(value.detach()) for name, value in terms.items()}

    def _identity(self) -> str:
        return json.dumps(asdict(self.recipe))
