"""A page's title."""

import re
from pathlib import Path

# What people call the folder or the file that holds a part's pictures, and so says nothing of the part.
_GENERIC = re.compile(
    r"(frame|image|img|picture|photo|capture|stack|fringe|raw|data|input|tiff?|png|bmp|jpe?g)s?", re.I
)


def part_name(source: Path) -> str:
    """The name of a capture's file or folder or, where that is a word like "frames", of the nearest one above it."""
    source = source.resolve()
    telling = (path.name for path in (source, *source.parents) if path.name and not _GENERIC.fullmatch(path.stem))
    return next(telling, source.name)
