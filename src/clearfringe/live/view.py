"""The live view, as a line of text and as a page."""

import base64
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from clearfringe.live.watching import Watch
from clearfringe.report.colours import coloured
from clearfringe.report.digits import significant
from clearfringe.report.headlines import headlines
from clearfringe.report.markup import render
from clearfringe.results import Summary
from clearfringe.results.display import Map

_BARS = "▁▂▃▄▅▆▇█"
_LONGEST_SIDE = 1000  # of a picture on the page, in pixels
_LONGEST_CURVE = 2000  # frames that the page draws


def status_line(watch: Watch) -> str:
    heights = np.log([error for _, error, _ in watch.curves[-24:] if np.isfinite(error)])
    bars = "".join(_BARS[int(7.99 * (height - heights.min()) / (np.ptp(heights) + 1e-9))] for height in heights)
    return f"{_status(watch)} {bars}".rstrip()


def _status(watch: Watch) -> str:
    _, error, gamma = watch.curves[-1] if watch.curves else (0, np.inf, np.inf)
    counts = f"{len(watch.names)} frames used, {sum(_left_out(watch).values())} left out"
    if not np.isfinite(error):
        return f"{counts}. No phase yet: keep the fringes moving."
    return f"{counts}. Error {significant(error, 2)} rad, goal {watch.rule.tolerance:g} rad. Gamma {100 * gamma:.1f} %."


def _left_out(watch: Watch) -> dict[str, int]:
    """From a copy, since the watch counts on in another thread."""
    return {reason: count for reason, count in dict(watch.left_out).items() if count}


class LivePage:
    """A page, and the state of the watch that its script asks for again and again."""

    def __init__(self, watch: Watch, title: str) -> None:
        self._watch, self._title = watch, title
        self._ending = ""
        self._outcome: dict[str, Any] | None = None

    def end(self, because: str) -> None:
        """No more frames are taken. The first reason stands."""
        self._ending = self._ending or f"The watch ended at {datetime.now():%H:%M:%S}, because {because}."

    def conclude(self, summary: Summary, out: Path) -> None:
        file = out.absolute() / ("report.html" if "report.html" in summary.files else "summary.json")
        self._outcome = {"verdict": summary.verdict, "text": f"The result is in {file}", "figures": headlines(summary)}

    def abandon(self, why: str) -> None:
        self.end("something went wrong")
        self._outcome = {"verdict": "could not measure", "text": f"No result was written. {why}", "figures": {}}

    def html(self) -> str:
        return render("live.html", title=self._title, rule=self._watch.rule)

    def state(self) -> dict[str, Any]:
        """It is the last once it has an `outcome`."""
        outcome, ending, watch = self._outcome, self._ending, self._watch  # these first, so that the rest is no older
        frame, latest = watch.frame, watch.estimator.latest
        wrapped = latest and np.where(_small(latest.phasor.flags) == 0, _small(latest.phasor.wrapped), np.nan)
        return {
            "status": _status(watch),
            "leftOut": [f"{count} {reason}" for reason, count in _left_out(watch).items()],
            "curves": np.ma.masked_invalid(np.array(watch.curves[-_LONGEST_CURVE:])).tolist(),
            "goals": {"error": watch.rule.tolerance, "gamma": watch.rule.gamma},
            "frame": None if frame is None else _picture(Map("", _small(frame), "levels", "light")),
            "phase": None if wrapped is None else _picture(Map("", wrapped, "rad", "cyclic")),
            "ending": ending,
            "outcome": outcome,
        }


def _small(image: np.ndarray) -> np.ndarray:
    stride = 1 + max(image.shape) // _LONGEST_SIDE
    return image[::stride, ::stride]


def _picture(shown: Map) -> str:
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(coloured(shown), cv2.COLOR_RGB2BGR))[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
