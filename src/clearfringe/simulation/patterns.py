"""What a projector shows for a sequence."""

from collections.abc import Iterator

import numpy as np

from clearfringe.results import CaptureError, Sequence
from clearfringe.results.sequence import Fringes, Gray, White


def pattern_light(sequence: Sequence, column: np.ndarray, row: np.ndarray) -> Iterator[np.ndarray]:
    """Each pattern's light from 0 to 1, at these places in the projector's pixels."""
    if sequence.projector_px is None:
        raise CaptureError("Patterns need the projector's size: give projector_px.")
    for block in sequence.blocks:
        if not isinstance(block, Fringes | Gray):
            yield from [np.full_like(column, isinstance(block, White), float)] * block.frames
            continue
        place, size = (row, sequence.projector_px[1]) if block.codes == "rows" else (column, sequence.projector_px[0])
        if isinstance(block, Fringes):
            for period in np.ravel(block.period_px or np.divide(size, block.fringes)):
                yield from (0.5 + 0.5 * np.cos(2 * np.pi * place / period + step) for step in block.angles)
            continue
        halves = np.floor((place + 0.5) / (block.cell_px or size / 2**block.bits) * 2).astype(int)
        for shift in reversed(range(not block.complementary, block.bits + 1)):
            lit = (((halves ^ halves >> 1) >> shift) & 1).astype(float)
            yield from (lit, 1 - lit)[: 1 + block.inverse]


def draw_patterns(sequence: Sequence) -> Iterator[np.ndarray]:
    """The 8-bit images to project."""
    width, height = sequence.projector_px or (0, 0)
    for light in pattern_light(sequence, np.arange(width, dtype=float)[None], np.arange(height, dtype=float)[:, None]):
        yield np.broadcast_to(np.rint(255 * light).astype(np.uint8), (height, width))
