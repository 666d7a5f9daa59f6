"""Instrument makers' own formats, which SurfaceTopography reads."""

from pathlib import Path

import numpy as np

from clearfringe.io.surfaces.building import of_grid
from clearfringe.io.surfaces.scale import Scale
from clearfringe.numerics.arrays import check_size
from clearfringe.results import CaptureError, Cause, Surface
from clearfringe.results.errors import needing_extra


def read_makers_file(file: Path, scale: Scale) -> Surface:
    """Its default map of heights, or else its first. The library's maps are [x, y], with y down the picture."""
    with needing_extra("instruments"):
        from SurfaceTopography import open_topography
        from SurfaceTopography.Exceptions import CannotDetectFileFormat
        from SurfaceTopography.Support.UnitConversion import get_unit_conversion_factor

    try:
        reader = open_topography(str(file))
    except CannotDetectFileFormat:
        raise CaptureError("It is damaged, or in no known format of height maps.", Cause.DAMAGED_FILE) from None
    with reader:
        maps = [channel for channel in reader.height_channels if channel.dim == 2]
        if not maps:
            raise CaptureError("It holds no map of heights.", Cause.NO_HEIGHTS)
        channel = next((one for one in maps if one.index == reader.default_channel.index), maps[0])
        check_size(1, channel.nb_grid_pts[::-1], "The map")
        millimetres = get_unit_conversion_factor(channel.unit, "mm") if channel.unit else scale.millimetres()
        if channel.physical_sizes is None:
            pitch, topography = scale.pitch_mm(), channel.topography(physical_sizes=channel.nb_grid_pts)
        else:
            topography = channel.topography()
            pitch = tuple((millimetres * np.divide(topography.physical_sizes, topography.nb_grid_pts)).tolist())
        heights = np.ma.filled(topography.heights().astype(float), np.nan)
    return of_grid(millimetres * heights.T, pitch)
