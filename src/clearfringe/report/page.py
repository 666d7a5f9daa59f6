"""report.html: one file that opens offline. Python writes the words, and page.js draws the maps."""

import base64
import zlib
from functools import cache
from typing import Any

import numpy as np

from clearfringe.analysis.mesh import spacing_mm
from clearfringe.numerics.arrays import MAX_FRAMES
from clearfringe.report.headlines import headlines, reading
from clearfringe.report.markup import render
from clearfringe.report.pictures import Picture, pictures
from clearfringe.results import Measurement, Summary
from clearfringe.results.display import COLOUR_MAPS, DROPPED_COLOUR

_NO_VALUE = 65535


def render_page(title: str, frame: np.ndarray | None, result: Measurement, summary: Summary) -> str:
    checks = [(check.name, check.verdict, reading(check), check.rule) for check in summary.checks]
    zernike = summary.surface and summary.surface.zernike
    terms = [(term.noll, term.name, f"{term.rms_nm:z.1f}") for term in zernike.terms[1:22]] if zernike else []
    settings = {name: value for name, value in summary.settings.items() if value is not None}
    data: dict[str, Any] = {
        "pictures": [_packed(picture) for picture in pictures(frame, result)],
        "dropped": DROPPED_COLOUR,
    }
    data["pixel_mm"] = result.surface and float(np.mean(spacing_mm(result.surface)))
    return render(
        "report.html",
        title=title,
        summary=summary,
        checks=checks,
        headlines=headlines(summary),
        terms=terms,
        convention=zernike.convention if zernike else "",
        marks=[] if summary.average or result.steps is None else _marks(result.steps[:MAX_FRAMES]),
        provenance={"program": summary.program, "model": summary.phase.model or "none", **settings},
        drawn=data | {"colours": _colours()},
    )


def _packed(picture: Picture) -> dict[str, Any]:
    """The values as 16 bits over their range, high bytes first and low bytes after, deflated."""
    shown = picture.shown._replace(values=np.asarray(picture.shown.values, np.float32))
    known = np.isfinite(shown.values)
    low, high = (float(extreme(shown.values[known])) for extreme in (np.min, np.max)) if known.any() else (0.0, 0.0)
    whole = picture.shown.values.dtype.kind in "iu" or picture.classes
    step = 1.0 if whole and high - low < _NO_VALUE else (high - low) / (_NO_VALUE - 1) or 1.0
    codes = np.where(known, np.rint((shown.values - low) / step), _NO_VALUE).astype(">u2")
    if shown.kind in ("light", "spread") and not whole:  # three digits do, and pack smaller
        codes[known] &= np.where(codes[known] > 8192, 0xFF80, 0xFFF8).astype(">u2")
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    packed = packer.compress(codes.reshape(-1, 1).view(np.uint8).T.tobytes()) + packer.flush()
    about = {name: getattr(picture, name) for name in ("section", "x", "y", "classes", "axes")}
    about |= {"title": shown.title, "unit": shown.unit, "kind": shown.kind, "limits": picture.limits or shown.limits()}
    return about | {"shape": codes.shape, "low": low, "step": step, "codes": base64.b64encode(packed).decode()}


@cache
def _colours() -> dict[str, list[int]]:
    from matplotlib import colormaps

    levels = np.linspace(0, 1, 256)
    return {kind: colormaps[name](levels, bytes=True)[:, :3].ravel().tolist() for kind, name in COLOUR_MAPS.items()}


def _marks(steps: np.ndarray) -> list[tuple[int, float, float, float]]:
    """Each frame's step, anticlockwise from the right."""
    used = [(number, step) for number, step in enumerate(steps, 1) if np.isfinite(step)]
    return [(number, round(np.degrees(step), 1), 100 * np.cos(step), -100 * np.sin(step)) for number, step in used]
