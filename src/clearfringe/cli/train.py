"""`clearfringe train`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from click import BadParameter, IntRange, command, option

from clearfringe.cli import options
from clearfringe.cli.values import FILE, PATH, Number, one_of
from clearfringe.jobs.settings import Settings

if TYPE_CHECKING:
    from clearfringe.learn.adaptation import Outcome


@options.taking(*options.READING, "fringes", "sequence", "saturation", "mask", "device")
@command
@options.inputs("Noisy data: each capture's folder or stack, or images.")
@option("--out", "-o", type=FILE, required=True, help="The model file to write.")
@option(
    "--data",
    type=one_of(["captures", "images", "wrapped"]),
    help="What the inputs are. By default wrapped with --turn, captures if the first is one, and else images.",
)
@options.turn
@option("--minutes", type=Number(0.01, 100_000), default=10, help="The time to train for.")
@option(
    "--steps", type=IntRange(1), metavar="COUNT", help="Train for this many steps instead, which repeats a run exactly."
)
@option("--seed", type=IntRange(0, 10**9), default=0)
@option("--start", type=PATH, metavar="MODEL", help="Start from this model, or a run's folder.")
@option("--from-scratch", is_flag=True, help="Start from random weights.")
@option(
    "--preset",
    type=one_of(["dual-domain", "dual-domain-baseline", "decay2distill"]),
    help="A paper's network and settings, from random weights.",
)
@option("--objective", metavar="NAME", help="By default, the best one that the data allow.")
@option("--keep-new", is_flag=True, help="Write the new model even if it scores worse.")
def train(
    inputs: Sequence[str],
    out: Path,
    settings: Settings,
    data: str | None,
    turn: float | None,
    minutes: float,
    steps: int | None,
    seed: int,
    start: Path | None,
    from_scratch: bool,
    preset: str | None,
    objective: str | None,
    keep_new: bool,
) -> None:
    """Adapt a denoiser to your camera, from noisy data alone. Run the same command again to resume."""
    from clearfringe.cli import terminal
    from clearfringe.io.inputs import check_no_input, note_inputs
    from clearfringe.results.errors import needing_extra

    with terminal.working() as progress:
        progress("Loading PyTorch")
        with needing_extra("train"):
            from clearfringe.jobs.training import gather
            from clearfringe.learn.adaptation import adapt
            from clearfringe.learn.objectives import LABEL_FREE
            from clearfringe.learn.requests import Request
        if objective not in (None, *LABEL_FREE):
            raise BadParameter(f"choose from {', '.join(LABEL_FREE)}", param_hint="--objective")
        progress("Reading")
        if start:
            note_inputs(start)
        check_no_input(out)
        tell = partial(terminal.say, error=True)
        material = gather(inputs, data, turn, settings, tell)
        outcome = adapt(
            material,
            out,
            Request(minutes, steps, seed, objective, preset, start, from_scratch, keep_new, settings.device),
            progress,
            tell,
        )
    _recount(outcome, out, preset)


def _recount(outcome: "Outcome", out: Path, preset: str | None) -> None:
    from clearfringe.cli.terminal import say
    from clearfringe.networks.kinds import Kind

    recipe, (used, unpaired) = outcome.recipe, outcome.inputs
    say(f"Used {len(used)} of {len(used) + len(unpaired)} inputs, as {outcome.pairing or 'single looks'}.")
    if unpaired:
        say(f"Left out, for want of a second look: {', '.join(unpaired)}.")
    sizes = ", ".join(str(size) for size in sorted({size for _, size in recipe.batches}))
    planned = f" of the paper's {recipe.epochs}" if preset else ""
    say(
        f"Trained the {outcome.kind.value} model by {recipe.objective} for {recipe.steps} steps, "
        f"{outcome.epochs:g} epochs{planned}, on patches of {sizes} pixels."
    )
    _tabulate(outcome)
    trained = outcome.kept in ("trial", "new")
    if trained and outcome.kind is Kind.PHASOR:
        say(f"Sigma was recalibrated, by a factor of {outcome.sigma_scale:.2f}.")
        if preset:
            say("A paper's objective teaches no error bar, so that sigma is right only on average.")
    if not outcome.logs:
        say("That trial found nothing to gain on these data, so training stopped. --steps trains regardless.")
    say(f"Wrote the {outcome.kept} model to {out}" + ("." if trained else ": the new one is no better."))
    if not trained:
        for name in ("trial", "new"):
            if name in outcome.scores:
                say(f"The {name} model {'. It '.join(outcome.scores[name].shortfalls(outcome.scores[outcome.kept]))}.")
    command = "denoise --model" if outcome.kind is Kind.IMAGE else "measure --model"
    say(f"Use it with `clearfringe {command}`." + (f" Logs: {outcome.logs}" if outcome.logs else ""))


def _tabulate(outcome: "Outcome") -> None:
    from clearfringe.cli.terminal import say
    from clearfringe.networks.kinds import Kind

    looks = "two looks" if outcome.pairing else "two copies with opposite fresh noise"
    say(f"On held-out data, from {looks}, in {'levels' if outcome.kind is Kind.IMAGE else 'radians'}:")
    say(f"{'Model':10}{'Disagreement':>14}{'From other raw':>16}{'Within 2 sigma':>16}{'Defects kept':>14}")
    for name, (disagreement, distance, covered, kept) in outcome.scores.items():
        within = "" if covered is None else f"{covered:.1%}"
        say(f"{name:10}{disagreement:>#14.3g}{distance:>#16.4g}{within:>16}{kept:>14.0%}")
