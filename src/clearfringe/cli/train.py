"""`clearfringe train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from clearfringe.cli import options
from clearfringe.cli.denoise import Turn
from clearfringe.jobs.settings import Settings

if TYPE_CHECKING:
    from clearfringe.learn.adaptation import Outcome
    from clearfringe.learn.material import Material


@options.taking(*options.READING, "fringes", "sequence", "saturation", "mask")
def train(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Noisy data: each capture's folder or stack, or images.")
    ],
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="The model file to write.")],
    settings: Settings,
    data: Annotated[
        Literal["captures", "images", "wrapped"] | None,
        Option(
            help="What the inputs are. By default captures, if the first one holds shifting fringes, and else images."
        ),
    ] = None,
    turn: Turn = None,
    minutes: Annotated[float, Option(min=0.01, max=100_000, help="The time to train for.")] = 10,
    steps: Annotated[
        int | None, Option(min=1, help="Train for this many steps instead, which repeats a run exactly.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=10**9)] = 0,
    start: Annotated[Path | None, Option(metavar="MODEL", help="Start from this model, not the shipped one.")] = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start from random weights.")] = False,
    preset: Annotated[
        Literal["dual-domain", "decay2distill"] | None,
        Option(help="A paper's network and settings, from random weights."),
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="NAME", help="By default, the best one that the data allow.")
    ] = None,
    keep_new: Annotated[bool, Option("--keep-new", help="Write the new model even if it scores worse.")] = False,
    device: options.Device = "cpu",
) -> None:
    """Adapt a denoiser to your camera, from noisy data alone. Run the same command again to resume."""
    from clearfringe.cli import terminal
    from clearfringe.io.inputs import check_no_input, note_inputs
    from clearfringe.results.errors import needing_extra

    with terminal.working() as progress:
        progress("Loading PyTorch")
        with needing_extra("train"):
            from clearfringe.jobs.training import gather
            from clearfringe.learn.adaptation import Request, adapt
            from clearfringe.learn.objectives import LABEL_FREE
        if objective not in (None, *LABEL_FREE):
            raise typer.BadParameter(f"choose from {', '.join(LABEL_FREE)}", param_hint="--objective")
        progress("Reading")
        if start:
            note_inputs(start)
        check_no_input(out)
        material = gather(inputs, data, turn, settings, lambda text: terminal.say(text, error=True))
        outcome = adapt(
            material,
            out,
            Request(minutes, steps, seed, objective, preset, start, from_scratch, keep_new, device),
            progress,
        )
    _recount(material, outcome, out)


def _recount(used: "Material", outcome: "Outcome", out: Path) -> None:
    from clearfringe.cli.terminal import say
    from clearfringe.networks.kinds import Kind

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
