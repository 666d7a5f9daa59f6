"""Frames as they arrive, brought to one level a pixel as `read_capture` brings a whole capture."""

from dataclasses import dataclass

import numpy as np

from clearfringe.io.colour import ColourFrame, Mix, best_mix
from clearfringe.live.arrivals import Arrival
from clearfringe.live.motion import Motion
from clearfringe.results import CaptureError, Region, View


@dataclass(frozen=True)
class Reading:
    frames: tuple[int, int | None] | None = None  # the first and the last, counted from 1
    region: Region | None = None
    channel: str | None = None
    bayer: str | None = None
    saturation: float | None = None


class Developer:
    """The colours that carry the fringes show only once those move, so the first colour frame waits until then."""

    def __init__(self, reading: Reading, sensor: tuple[int, int]) -> None:
        self.view = View(sensor, reading.region or (0, 0, *sensor))
        self._reading, self._window = reading, View.whole(sensor[::-1]).window(self.view.region)
        self._mix: Mix | None = None
        self._waiting: tuple[str, ColourFrame, Motion] | None = None
        self._ceiling = -np.inf  # of the frames so far

    def develop(self, arrival: Arrival) -> list[tuple[str, np.ndarray]]:
        """The names and levels of the frames that are ready now."""
        assert arrival.pixels is not None
        pixels, bayer = arrival.pixels, self._reading.bayer
        if bayer and pixels.ndim == 3:
            raise CaptureError(f"{arrival.name} is in colour, so it has no Bayer mosaic. Leave that option out.")
        if not bayer and pixels.ndim == 2:
            return [(arrival.name, pixels[self._window])]
        frame = ColourFrame.of(pixels, self._window, bayer, self._reading.saturation)
        ready, self._ceiling = [(arrival.name, frame)], max(self._ceiling, frame.ceiling)
        if self._mix is None:
            brightness = frame.pixels.mean(axis=-1)
            if self._waiting is None:
                self._waiting = arrival.name, frame, Motion(brightness.shape, None)
                self._waiting[2].keep(brightness)
                return []
            name, first, motion = self._waiting
            if not motion.moved(brightness):
                return []
            self._mix = best_mix([first, frame], self._reading.channel, arrival.lossy)
            ready.insert(0, (name, first))
        return [(name, colour.grey(self._mix, self._ceiling)) for name, colour in ready]
