"""How results show themselves in a notebook or a Matplotlib window."""

import io
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from clearfringe.results.capture import View

COLOUR_MAPS = {"plain": "viridis", "cyclic": "twilight", "spread": "magma", "light": "copper", "signed": "RdBu_r"}
DROPPED_COLOUR = "#8a8f98"  # no colour map has a grey like it


class Map(NamedTuple):
    title: str
    values: np.ndarray
    unit: str
    kind: Literal["plain", "cyclic", "spread", "light", "signed"] = "plain"

    def limits(self) -> tuple[float, float]:
        """The ends of its colour bar, which a few stray pixels do not set."""
        known = self.values[np.isfinite(self.values)]
        if self.kind == "cyclic" or not known.size:
            return -np.pi, np.pi
        low, high = np.quantile(known[:: 1 + known.size // 50_000].astype(float), [0.002, 0.998]).tolist()
        high = max(high, low + 1e-6 * abs(low) + 1e-30)
        reach = max(-low, high)
        return {"spread": (0, high), "signed": (-reach, reach)}.get(self.kind, (low, high))


class Displayed:
    if TYPE_CHECKING:

        @property
        def view(self) -> "View": ...

    def maps(self) -> list[Map]:
        """The maps that tell most about this result."""
        raise NotImplementedError

    def plot(self) -> "Figure":
        """Draw the main maps with pyplot, and return the figure."""
        from matplotlib import pyplot

        return self._draw(pyplot.figure(layout="constrained"))

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure

        self._draw(Figure(layout="constrained")).savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()

    def _draw(self, figure: "Figure") -> "Figure":
        from matplotlib import colormaps

        maps, (x, y, width, height) = self.maps(), self.view.region
        rows, stride = -(-len(maps) // 2), -(-max(width, height) // 1500)
        figure.set_size_inches(11, rows * (0.6 + 4.2 * min(max(height / width, 0.3), 1.2)))
        for number, shown in enumerate(maps, 1):
            axes, (low, high) = figure.add_subplot(rows, 2, number, title=shown.title), shown.limits()
            image = axes.imshow(
                shown.values[::stride, ::stride],
                colormaps[COLOUR_MAPS[shown.kind]].with_extremes(bad=DROPPED_COLOUR),
                vmin=low,
                vmax=high,
                extent=(x - 0.5, x + width - 0.5, y + height - 0.5, y - 0.5),
                interpolation_stage="rgba",
            )
            figure.colorbar(image, label=shown.unit, shrink=0.85)
        return figure
