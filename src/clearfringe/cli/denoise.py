"""`clearfringe denoise`."""

from collections.abc import Sequence
from pathlib import Path

from click import command, option

from clearfringe.cli import options
from clearfringe.cli.values import PATH
from clearfringe.jobs.settings import Settings

_NOTABLE = 0.005  # of a map: the least that rounds to 1 %


@options.taking("device")
@command
@options.inputs("Files, folders or patterns.")
@option("--out", "-o", type=PATH, required=True, help="A file for one input, or else a folder.")
@option("--wrapped", is_flag=True, help="The inputs are wrapped phase maps.")
@options.turn
@option("--model", type=PATH, multiple=True, help="A model file. Repeat it to average several.")
@option("--ensemble", is_flag=True, help="Average over the 8 flips and turns.")
@option("--no-guard", "bare", is_flag=True, help="Give back no detail that the network took for noise.")
@options.overwrite
def denoise(
    inputs: Sequence[str],
    out: Path,
    wrapped: bool,
    turn: float | None,
    model: Sequence[Path],
    ensemble: bool,
    bare: bool,
    overwrite: bool,
    settings: Settings,
) -> None:
    """Denoise single images or wrapped phase maps, and keep their bit depth."""
    from clearfringe.cli import terminal
    from clearfringe.jobs import cleaning

    wrapped = wrapped or turn is not None
    with terminal.working() as progress:
        written = cleaning.denoise_files(
            inputs, out, wrapped, turn, model, ensemble, not bare, overwrite, settings.device, progress
        )
    for file, share in written:
        if share >= _NOTABLE:
            terminal.say(f"{file}: {share:.0%} is left as it was, since no fringes stand out of the noise there.")
    terminal.say(f"Wrote {written[0].file}" if len(written) == 1 else f"Wrote {len(written)} files to {out}")
