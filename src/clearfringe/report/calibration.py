"""The page of a calibration: what each pose showed, how well it fits, and what the poses cover."""

import base64
from typing import NamedTuple

import cv2
import numpy as np

from clearfringe.calibration.stage import POOR_SHARE, Calibration, Pose
from clearfringe.report.markup import render

_ARROW_SHARE = 0.015  # of the picture's width, for a miss of the usual size


class _Pane(NamedTuple):
    """One pose as one device sees it, in that device's pixels."""

    size: tuple[int, int]
    marks: str  # SVG paths, like the next two
    misses: str
    outline: str


class _Card(NamedTuple):
    pose: Pose
    picture: str | None  # a JPEG in base 64
    panes: list[_Pane]


def render_calibration(title: str, found: Calibration) -> str:
    fitted = [pose for pose in found.poses if pose.misses_px is not None and not pose.sighting.fault]
    zoom = 0.0
    if fitted:
        usual = max(float(np.median([pose.error.camera_px for pose in fitted])), 1e-3)
        zoom = float(f"{_ARROW_SHARE * fitted[0].sighting.sizes[0][0] / usual:.1g}")
    cards = [_Card(pose, _jpeg(pose.sighting.picture), _panes(pose, zoom)) for pose in found.poses]
    return render(
        "calibration.html",
        title=title,
        found=found,
        devices=("Camera", found.kind.partner.capitalize()),
        cards=cards,
        used=[card for card in cards if not card.pose.sighting.fault],
        zoom=zoom,
        poor_share=POOR_SHARE,
    )


def _jpeg(picture: np.ndarray | None) -> str | None:
    if picture is None:
        return None
    return base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()).decode()


def _panes(pose: Pose, zoom: float) -> list[_Pane]:
    panes, sighting = [], pose.sighting
    misses = np.zeros_like(sighting.px) if pose.misses_px is None else zoom * pose.misses_px
    for size, columns in zip(sighting.sizes, (slice(0, 2), slice(2, 4)), strict=True):
        px = sighting.px[:, columns].astype(np.float32)
        hull = cv2.convexHull(px)[:, 0] if len(px) else px
        marks = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in px)
        arrows = "".join(f"M{x:.1f} {y:.1f}l{u:.1f} {v:.1f}" for x, y, u, v in np.hstack([px, misses[:, columns]]))
        panes.append(_Pane(size, marks, arrows, " ".join(f"{x:.0f},{y:.0f}" for x, y in hull)))
    return panes
