"""The `clearfringe` command. Each command imports the heavy modules only when it runs, so that help is instant."""

import atexit
import gc
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from clearfringe import __version__
from clearfringe.cli.analyse import analyse
from clearfringe.cli.average import average
from clearfringe.cli.batch import batch
from clearfringe.cli.calibrate import calibrate
from clearfringe.cli.demo import demo
from clearfringe.cli.denoise import denoise
from clearfringe.cli.export import export
from clearfringe.cli.measure import measure
from clearfringe.cli.patterns import patterns
from clearfringe.cli.train import train
from clearfringe.cli.watch import watch


def _spare_the_modules() -> None:
    """Searching the libraries' many objects for garbage, as they load and at the exit, takes a sixth of a short run."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)


class _Commands(TyperGroup):
    def main(self, *args: Any, **options: Any) -> Any:
        """On Windows, Typer would expand even a quoted pattern, and in the order 1, 10, 11, 2."""
        options["windows_expand_args"] = False
        _spare_the_modules()
        return super().main(*args, **options)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
for command in (demo, measure, batch, watch, patterns, analyse, average, export, denoise, train):
    app.command(short_help=(command.__doc__ or "").split(". ")[0].rstrip(".") + ".")(command)
app.add_typer(calibrate, name="calibrate")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"clearfringe {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn noisy phase-shifted fringe images into a denoised surface with error bars."""
