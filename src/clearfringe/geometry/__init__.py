"""From phase to millimetres: the rigs, and their calibration."""

from clearfringe.geometry.board_calibration import calibrate_boards
from clearfringe.geometry.boards import Board
from clearfringe.geometry.interferometer import Interferometer
from clearfringe.geometry.plane_calibration import calibrate_planes
from clearfringe.geometry.planes import CrossedAxes, PerPixel
from clearfringe.geometry.rig import Priors, Rig
from clearfringe.geometry.triangulation import CameraProjector, Lens

RIGS: tuple[type[Rig], ...] = (
    CrossedAxes,
    PerPixel,
    CameraProjector,
    Interferometer,
)

__all__ = [
    "RIGS",
    "Board",
    "CameraProjector",
    "CrossedAxes",
    "Interferometer",
    "Lens",
    "PerPixel",
    "Priors",
    "Rig",
    "calibrate_boards",
    "calibrate_planes",
]
