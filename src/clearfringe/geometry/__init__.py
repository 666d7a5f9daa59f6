"""From phase to millimetres: the rigs."""

from clearfringe.geometry.interferometer import Interferometer
from clearfringe.geometry.lens import Lens
from clearfringe.geometry.plane_calibration import calibrate_planes
from clearfringe.geometry.planes import CrossedAxes, PerPixel
from clearfringe.geometry.rig import Priors, Rig, WholeView
from clearfringe.geometry.triangulation import CameraProjector
from clearfringe.geometry.two_cameras import TwoCameras

RIGS: tuple[type[Rig], ...] = (
    CrossedAxes,
    PerPixel,
    CameraProjector,
    TwoCameras,
    Interferometer,
)

__all__ = [
    "RIGS",
    "CameraProjector",
    "CrossedAxes",
    "Interferometer",
    "Lens",
    "PerPixel",
    "Priors",
    "Rig",
    "TwoCameras",
    "WholeView",
    "calibrate_planes",
]
