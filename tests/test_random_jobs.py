"""Whole jobs drawn from a seed: each length lies within its uncertainty or is not given, and ordinary jobs go through.

benchmarks/random_jobs.py runs thousands of them.
"""

import pytest
from trials import SETUPS, try_job

from clearfringe.simulation.parts import PARTS

ONCE_WRONG = {
    2076: "a smooth shading's error in a step",
    2078: "a cliff that one frame rounds off",
    2249: "dark paint and bent fringes at the rim of one frame",
    2299: "dark paint at a pupil's rim",
    2320: "two Gray patterns swapped",
    2480: "a mask's edge in one of two cameras",
    2942: "one frame of a rib, and of slow fringes at the rim",
    5012: "an edge that one frame loses at the border",
    5170: "a rib of half a turn on an optic",
    5405: "a plain part under two cameras",
    5525: "a fringe that a region cuts off",
    6002: "fringes that run along the rim in one frame",
    6092: "a fringe that one frame loses behind a bar",
    6412: "a block's corner between a bar and the rim",
    6528: "a frame of fringes within a Gray code",
    7035: "the last column of several exposures in a region",
    7090: "rounding along a Gray code's stripes, in a step",
    7257: "a narrow rib on the border of a check's region",
    7396: "a Gray code's terraces in a step's base",
    8175: "the rim of a shadow, which resembles ripple",
    11632: "a pixel of noise on a pupil's rim",
    13094: "a whole turn's shadow in one frame",
    17896: "a rib that is two pixels wide",
    30063: "a narrow rib beside its shadow",
    52316: "a sliver beyond a rib in one frame of an optic",
    53648: "a terrace whose edge meets the rim in one frame",
    100482: "exposures that disagree in the coarsest fringes",
    100625: "a cliff along the line between two cameras",
    101160: "a shadow that the lens fills in",
    101919: "an edge that the lens spreads into a check's region",
    102479: "filled shadows along an edge, in two cameras",
    406556: "pixels that only a region measures, where the whole view is refused",
}


@pytest.mark.parametrize("seed", [*range(len(SETUPS) * len(PARTS)), *ONCE_WRONG])
def test_a_random_job_is_right_or_refused(seed):
    outcome = try_job(seed)
    assert not outcome.faults, str(outcome)
