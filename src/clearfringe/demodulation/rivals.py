"""An error that the frames do not show, from two readings of them that it spoils differently."""

import numpy as np

from clearfringe.numerics.cells import CELL, blur
from clearfringe.numerics.trig import wrap
from clearfringe.results import Budget, ErrorTerm, Source
from clearfringe.results.flags import blanked


def disagreement(first: np.ndarray, second: np.ndarray, ignored: np.ndarray) -> Budget:
    """Of two wrapped phases, but where `ignored` is not zero. One pixel may agree by chance, so neighbours count."""
    squares = np.nan_to_num(blanked(wrap(first - second), ignored)) ** 2
    return Budget.of(ErrorTerm(Source.MISFIT, np.sqrt(np.maximum(squares, blur(squares, 1))), CELL, shared=True))
