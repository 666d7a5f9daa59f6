"""`clearfringe patterns`."""

from typing import Annotated, Literal

from typer import Option

from clearfringe.cli import options, values


def patterns(
    out: options.Out,
    size: Annotated[str, Option(metavar="WxH", help="The projector's pixels, like 1920x1080.")],
    fringes: Annotated[
        str | None, Option(metavar="COUNTS", help="Fringes across each pattern: 1,8,64, or 64 with a Gray code.")
    ] = None,
    steps: Annotated[int, Option(min=3, max=100, help="Equal steps for each frequency.")] = 4,
    codes: Annotated[Literal["columns", "rows", "both"], Option(help="What the patterns code.")] = "columns",
    gray: Annotated[Literal["plain", "inverse", "complementary"] | None, Option(help="Add a Gray code.")] = None,
) -> None:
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
