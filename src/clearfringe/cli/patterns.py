"""`clearfringe patterns`."""

from pathlib import Path

from click import Choice, IntRange, command, option

from clearfringe.cli import options, values


@command
@options.out
@option("--size", required=True, metavar="WxH", help="The projector's pixels, like 1920x1080.")
@option("--fringes", metavar="COUNTS", help="Fringes across each pattern: 1,8,64, or 64 with a Gray code.")
@option("--steps", type=IntRange(3, 100), default=4, metavar="COUNT", help="Equal steps for each frequency.")
@option("--codes", type=Choice(["columns", "rows", "both"]), default="columns", help="What the patterns code.")
@option("--gray", type=Choice(["plain", "inverse", "complementary"]), help="Add a Gray code.")
def patterns(out: Path, size: str, fringes: str | None, steps: int, codes: str, gray: str | None) -> None:
    """Write the images to project, and the sequence file that describes them."""
    width, height = values.whole_numbers(size, "--size", "1920x1080", 2)
    counts = values.numbers(fringes or ("64" if gray else "1,8,64"), "--fringes", "1,8,64")

    from clearfringe.cli import terminal
    from clearfringe.io.descriptions import SEQUENCE_NAME
    from clearfringe.jobs.patterns import make_patterns
    from clearfringe.unwrapping import is_absolute

    with terminal.working():
        sequence = make_patterns(out, (width, height), counts, steps, codes, gray)
    if not is_absolute(sequence.codings()[0]):
        terminal.say("These fringes repeat across the projector, so the phase will not be absolute: add --gray.")
    terminal.say(f"Wrote {sequence.frames} patterns to {out}. Project them in order, pixel for pixel.")
    terminal.say(f"Copy {out / SEQUENCE_NAME} beside the frames, or name it with --sequence.")
