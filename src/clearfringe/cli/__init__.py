"""The `clearfringe` command. Each command imports the heavy modules only when it runs, so that help is instant."""

from collections.abc import Sequence
from typing import Any

import click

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
from clearfringe.jobs import process

_INTERRUPTED = 130  # as shells report Ctrl-C


class _Commands(click.Group):
    def main(self, args: Sequence[str] | None = None, *others: Any, **options: Any) -> Any:
        """On Windows, Click would expand even a quoted pattern, and in the order 1, 10, 11, 2."""
        options["windows_expand_args"] = False
        if args is None:  # they are those of the process
            process.before_imports()
        try:
            return super().main(args, *others, **options)
        finally:
            process.after_imports()  # if no work began

    def invoke(self, ctx: click.Context) -> Any:
        """Click's own status for Ctrl-C is 1, which here says that the part could not be measured."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which people come to need them."""
        return list(self.commands)


@click.group(
    cls=_Commands,
    context_settings={"max_content_width": 120, "show_default": True, "help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="clearfringe %(version)s", help="Show the version.")
def app() -> None:
    """Turn noisy phase-shifted fringe images into a denoised surface with error bars."""


for command in (demo, measure, batch, watch, patterns, analyse, average, export, denoise, train, calibrate):
    command.short_help = (command.help or "").split(". ")[0].rstrip(".") + "."  # which Click would cut to one line
    app.add_command(command)
