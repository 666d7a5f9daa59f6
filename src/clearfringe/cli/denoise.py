"""`clearfringe denoise`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from clearfringe.cli import options

_NOTABLE = 0.005  # of a map: the least that rounds to 1 %


def denoise(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or patterns.")],
    out: Annotated[Path, Option("--out", "-o", help="A file for one input, or else a folder.")],
    wrapped: Annotated[bool, Option("--wrapped", help="The inputs are wrapped phase maps.")] = False,
    turn: options.Turn = None,
    model: Annotated[list[Path] | None, Option(help="A model file. Repeat it to average several.")] = None,
    ensemble: Annotated[bool, Option("--ensemble", help="Average over the 8 flips and turns.")] = False,
    bare: Annotated[bool, Option("--no-guard", help="Give back no detail that the network took for noise.")] = False,
    device: options.Device = "cpu",
    overwrite: options.Overwrite = False,
) -> None:
    """Denoise single images or wrapped phase maps, and keep their bit depth."""
    from clearfringe.cli import terminal
    from clearfringe.jobs import cleaning

    with terminal.working() as progress:
        written = cleaning.denoise_files(
            inputs, out, wrapped or turn is not None, turn, model, ensemble, not bare, overwrite, device, progress
        )
    for file, share in written:
        if share >= _NOTABLE:
            terminal.say(f"{file}: {share:.0%} is left as it was, since no fringes stand out of the noise there.")
    terminal.say(f"Wrote {written[0].file}" if len(written) == 1 else f"Wrote {len(written)} files to {out}")
