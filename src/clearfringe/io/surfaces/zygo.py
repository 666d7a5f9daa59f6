"""Zygo's binary .dat files, as the MetroPro Reference Guide lays them out. The top row comes first."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from clearfringe.analysis.mesh import on_grid, with_square_pixels
from clearfringe.io.surfaces.building import of_grid
from clearfringe.io.surfaces.scale import Scale
from clearfringe.results import Surface, View

MAGIC = (b"\x88\x1b\x03\x6f", b"\x88\x1b\x03\x70", b"\x88\x1b\x03\x71")

_FIELDS = {  # each one's type and place
    "magic": ("S4", 0),
    "format": (">u2", 4),
    "header_bytes": (">u4", 6),
    "intensity_shape": ("3>u2", 52),
    "region": ("4>u2", 64),
    "phase_bytes": (">u4", 72),
    "comment": ("S82", 80),
    "scale_factor": (">f4", 164),  # waves of height in a fringe
    "wavelength_m": (">f4", 168),
    "obliquity": (">f4", 176),
    "pixel_m": (">f4", 184),
    "resolution": (">i2", 218),
    "inverted": (">i2", 232),
    "sensor": ("2>u2", 234),
}
_HEADER = np.dtype(_FIELDS | {"last": ("u1", 833)})  # type: ignore[call-overload]
_COUNTS_A_FRINGE = (4096, 32768, 131072)  # by resolution
_MISSING = 0x7FFFFFF8
_NOMINAL_NM, _NOMINAL = 632.8, b"The wavelength is only the unit of the heights."


def read_zygo(file: Path, scale: Scale) -> Surface:
    content = file.read_bytes()
    header = np.frombuffer(content, _HEADER, 1)[0]
    left, top, width, height = header["region"].tolist()
    start = int(header["header_bytes"]) + 2 * math.prod(header["intensity_shape"].tolist())
    counts = np.frombuffer(content, ">i4", width * height, start).reshape(height, width)
    wavelength_mm = 1e3 * float(header["wavelength_m"])
    fringe_mm = wavelength_mm * float(header["scale_factor"] * header["obliquity"]) * (-1 if header["inverted"] else 1)
    heights = np.where(counts < _MISSING, counts * (fringe_mm / _COUNTS_A_FRINGE[header["resolution"]]), np.nan)
    pixel_mm = 1e3 * float(header["pixel_m"])
    surface = of_grid(heights, (pixel_mm, pixel_mm) if pixel_mm > 0 else scale.pitch_mm())
    sensor = max(int(header["sensor"][0]), left + width), max(int(header["sensor"][1]), top + height)
    wavelength_nm = None if header["comment"] == _NOMINAL else round(1e6 * wavelength_mm, 3)
    return replace(surface, view=View(sensor, (left, top, width, height)), wavelength_nm=wavelength_nm)


def write_zygo(surface: Surface, file: Path) -> None:
    """The format knows one size of pixel, and counts heights in parts of a wavelength."""
    grid = with_square_pixels(on_grid(surface))
    view, wavelength_mm = grid.view or View.whole(grid.z_mm.shape), 1e-6 * (surface.wavelength_nm or _NOMINAL_NM)
    heights, count_mm = grid.z_mm.astype(float), wavelength_mm / _COUNTS_A_FRINGE[1]
    # A fringe is half a wave of height, or more where a scanner's heights would overflow the counts.
    waves = 0.5 * math.ceil(np.nanmax(abs(heights)) / (0.25 * count_mm * _MISSING) or 1)
    counts = np.nan_to_num(np.rint(heights / (waves * count_mm)), nan=_MISSING).astype(">i4")
    fields = {
        "magic": MAGIC[0],
        "format": 1,
        "header_bytes": _HEADER.itemsize,
        "region": view.region,
        "phase_bytes": counts.nbytes,
        "comment": b"" if surface.wavelength_nm else _NOMINAL,
        "scale_factor": waves,
        "wavelength_m": wavelength_mm / 1e3,
        "obliquity": 1,
        "pixel_m": grid.pitch_mm[0] / 1e3,
        "resolution": 1,
        "sensor": view.sensor,
    }
    header = bytearray(_HEADER.itemsize)
    for name, value in fields.items():
        np.frombuffer(header, _HEADER)[name] = value
    file.write_bytes(header + counts.tobytes())
