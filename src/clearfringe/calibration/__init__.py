"""A scanner's rig, from a board in several poses. `stage.py` has the method."""

from clearfringe.calibration.boards import Board, DotGrid, Target
from clearfringe.calibration.sightings import Sighting, sight_lit, sight_pair
from clearfringe.calibration.stage import Calibration, calibrate, calibrate_boards, calibrate_cameras

__all__ = [
    "Board",
    "Calibration",
    "DotGrid",
    "Sighting",
    "Target",
    "calibrate",
    "calibrate_boards",
    "calibrate_cameras",
    "sight_lit",
    "sight_pair",
]
