"""The colour maps of the pages, which are those of `plot()`."""

from functools import cache, partial

import numpy as np

from clearfringe.report.caching import kept
from clearfringe.results.display import COLOUR_MAPS, DROPPED_COLOUR, Map


@cache
def colour_table(kind: str) -> np.ndarray:
    """The 256 RGB colours (256, 3) for this kind of map, from low to high."""
    name = COLOUR_MAPS[kind]
    return np.frombuffer(kept(name, 256 * 3, partial(_from_matplotlib, name)), np.uint8).reshape(256, 3)


def _from_matplotlib(name: str) -> bytes:
    from matplotlib import colormaps  # which takes as long to import as a page takes to make

    return colormaps[name](np.linspace(0, 1, 256), bytes=True)[:, :3].tobytes()


def coloured(shown: Map) -> np.ndarray:
    """The map as an RGB picture (H, W, 3), in which what is not measured is grey."""
    (low, high), known = shown.limits(), np.isfinite(shown.values)
    levels = (np.where(known, shown.values, low) - low) * (255 / (high - low))
    picture = colour_table(shown.kind).take(levels.clip(0, 255).astype(np.uint8), axis=0)
    picture[~known] = list(bytes.fromhex(DROPPED_COLOUR.removeprefix("#")))
    return picture
