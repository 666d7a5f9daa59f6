"""The frames that the benchmarks of speed measure."""

import sys
from pathlib import Path

import numpy as np

import clearfringe as cf
from clearfringe.simulation import Camera, showpiece

CAMERA = Camera(read_noise=10 / 255)
SMALL, LARGE = (964, 1292), (3050, 4084)  # the second has ten times the pixels
REAL = {  # the folder, and which of its frames are one frequency's equal steps
    "calibrated-scan": ("calibrated-scan/frames", slice(0, 12, 3)),
    "cups": ("cups", slice(0, 3)),
    "boards": ("boards/poses/2", slice(0, 3)),
    "lens-4": ("lens-4", slice(None)),
    "mirror-12": ("mirror-12", slice(None)),
}


def equal_steps(count):
    return 2 * np.pi * np.arange(count) / count


def capture(count, shape, gamma=1.0):
    """Simulated frames of 8 bits."""
    return CAMERA.record(showpiece(shape, period=32).light(equal_steps(count)) ** gamma, np.random.default_rng(0))


def real_captures():
    """The frames of each, from the DATA folder that the command line names. With no folder there are none."""
    if len(sys.argv) < 2:
        return {}
    return {name: cf.read_frames(Path(sys.argv[1], folder), frames=chosen) for name, (folder, chosen) in REAL.items()}
