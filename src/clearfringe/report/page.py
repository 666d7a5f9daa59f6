"""report.html: one file that opens offline. Python writes the words, and scripts/report.js draws the maps."""

from datetime import datetime
from functools import partial
from typing import Any

import cv2
import numpy as np

from clearfringe.numerics.arrays import MAX_FRAMES
from clearfringe.numerics.kernels import side_by_side
from clearfringe.report import drawing, tables
from clearfringe.report.colours import colour_table
from clearfringe.report.headlines import headlines
from clearfringe.report.layers import layers, mesh, without_strays
from clearfringe.report.markup import render
from clearfringe.report.packing import pack, pack_mesh
from clearfringe.results import Judgement, Measurement, Outcome, Summary
from clearfringe.results.display import COLOUR_MAPS, DROPPED_COLOUR


def render_page(
    title: str, frame: np.ndarray | None, result: Measurement, summary: Summary, judgement: Judgement | None = None
) -> str:
    """The `judgement` adds each check's deviations to the maps."""
    steps = None if summary.average else result.steps
    model = {"model": summary.phase.model} if summary.phase.model else {}
    settings = {name: value for name, value in summary.settings.items() if value is not None}
    colours = {kind: colour_table(kind).tolist() for kind in COLOUR_MAPS}
    viewer, figures = side_by_side(
        partial(_viewer, frame, result, summary.checks, judgement), partial(drawing.section, result.surface)
    )
    return render(
        "report.html",
        title=title,
        written=datetime.now().astimezone(),
        summary=summary,
        checks=tables.check_rows(summary),
        headlines=headlines(summary),
        budget=tables.budget_rows(summary),
        zernike=tables.zernike_rows(summary),
        drawing=figures,
        steps=[] if steps is None else tables.step_marks(steps[:MAX_FRAMES]),
        provenance=model | settings,
        inputs=summary.inputs[:MAX_FRAMES],
        viewer=viewer | {"colours": colours, "droppedColour": DROPPED_COLOUR},
    )


def _viewer(
    frame: np.ndarray | None, result: Measurement, checks: list[Outcome], judgement: Judgement | None
) -> dict[str, Any]:
    """All that the script draws of this result."""
    part = without_strays(result.valid)
    shown = layers(frame, result, part, judgement)
    left, top, width, height = cv2.boundingRect(part.view(np.uint8))
    worst_points = {number: check.worst_px for number, check in enumerate(checks) if check.worst_px}
    return {
        "box": result.view.region,
        "home": (result.view.region[0] + left, result.view.region[1] + top, width, height),
        "hasStrays": not np.array_equal(part, result.valid),
        "pixelMm": float(np.mean(result.surface.spacing_mm())) if result.surface else None,
        "layers": pack(shown, worst_points),
        "mesh": pack_mesh(mesh(result, part, shown[0])),
        "checks": [_marks(check) for check in checks],
    }


def _marks(check: Outcome) -> dict[str, Any]:
    places = {"region": check.region_px, "base": check.base_px, "worst": check.worst_px}
    return {"name": check.name, "verdict": check.verdict, "allowed": check.allowed, **places}
