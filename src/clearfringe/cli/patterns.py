"""`clearfringe patterns`."""

from typing import Annotated, Any, Literal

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
    projector = values.whole_numbers(size, "--size", "1920x1080", 2)
    counts = values.numbers(fringes or ("64" if gray else "1,8,64"), "--fringes", "1,8,64")

    import math

    from clearfringe.cli import terminal
    from clearfringe.io.descriptions import SEQUENCE_NAME, convert, explaining
    from clearfringe.io.patterns import write_patterns
    from clearfringe.numerics.arrays import check_size
    from clearfringe.results import CaptureError, Sequence
    from clearfringe.simulation import draw_patterns
    from clearfringe.unwrapping import is_absolute

    with terminal.working():
        with explaining("These patterns"):
            blocks: list[dict[str, Any]] = []
            for direction, pixels in zip(("columns", "rows"), projector, strict=True):
                if codes not in (direction, "both"):
                    continue
                if min(counts) <= 0 or pixels < 4 * max(counts):
                    raise CaptureError(f"{pixels} {direction} can show up to {pixels // 4} fringes, and more than 0")
                blocks.append({"show": "fringes", "codes": direction, "fringes": counts, "steps": steps})
                if gray:  # one cell for each of the coarsest fringes
                    code = {"bits": max(1, math.ceil(math.log2(min(counts)))), "cell_px": pixels / min(counts)}
                    blocks.append(
                        {"show": "gray", "codes": direction, **code, **({} if gray == "plain" else {gray: True})}
                    )
            sequence = convert({"projector_px": projector, "block": blocks}, Sequence)
        check_size(sequence.frames, projector[::-1], "These patterns")
        write_patterns(out, sequence, draw_patterns(sequence))
    if not is_absolute(sequence.codings()[0]):
        terminal.say("These fringes repeat across the projector, so the phase will not be absolute: add --gray.")
    terminal.say(f"Wrote {sequence.frames} patterns to {out}. Project them in order, pixel for pixel.")
    terminal.say(f"Copy {out / SEQUENCE_NAME} beside the frames, or name it with --sequence.")
