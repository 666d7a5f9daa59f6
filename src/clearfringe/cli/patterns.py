"""`clearfringe patterns`."""

from pathlib import Path

from click import BadParameter, IntRange, command, option

from clearfringe.cli import options, values
from clearfringe.cli.values import one_of


@command
@options.out
@option("--size", required=True, metavar="WxH", help="The projector's pixels, like 1920x1080.")
@option("--fringes", metavar="COUNTS", help="Fringes across each pattern: 1,8,64, or 64 with a Gray code.")
@option("--steps", type=IntRange(3, 100), default=4, metavar="COUNT", help="Equal steps for each frequency.")
@option("--codes", type=one_of(["columns", "rows", "both"]), default="columns", help="What the patterns code.")
@option("--gray", type=one_of(["plain", "inverse", "complementary"]), help="Add a Gray code.")
def patterns(out: Path, size: str, fringes: str | None, steps: int, codes: str, gray: str | None) -> None:
    """Write the images to project, and the sequence file that describes them."""
    width, height = values.whole_numbers(size, "--size", "1920x1080", 2)
    if min(width, height) < 1:
        raise BadParameter("give the projector's pixels, like 1920x1080", param_hint="--size")
    counts = values.fringes(("64" if gray else "1,8,64") if fringes is None else fringes)

    from clearfringe.cli import terminal
    from clearfringe.io.descriptions import SEQUENCE_NAME
    from clearfringe.jobs.patterns import make_patterns, plan_patterns
    from clearfringe.unwrapping import is_absolute

    with values.usage():
        sequence = plan_patterns((width, height), counts, steps, codes, gray)
    with terminal.working():
        make_patterns(out, sequence)
    if not is_absolute(sequence.codings()[0]):
        terminal.say("These fringes repeat across the projector, so the phase will not be absolute: add --gray.")
    terminal.say(f"Wrote {sequence.frames} patterns to {out}. Project them in order, pixel for pixel.")
    terminal.say(f"Copy {out / SEQUENCE_NAME} beside the frames, or name it with --sequence.")
