"""What the pipeline asks of a rig."""

from collections.abc import Callable
from typing import NamedTuple

from clearfringe.results import Datum, Measurement, Surface
from clearfringe.results.tables import Table

WholeView = Callable[[], Measurement | None]  # measures the captures with no mask or region, if they can be


class Priors(NamedTuple):
    """What a rig tells the stages beforehand. The defaults are those of a measurement with no rig."""

    frame_px: tuple[int, int] | None = None  # the width and height of the frames that it was made for
    laser: bool = False  # whether the light is coherent
    needs_reference: bool = False
    needs_origin: bool = False  # whether it takes the phase as it is, with nothing to cancel the first step
    counts_from_plane: bool = False  # whether it subtracts a plane's phase, which must have had the same first step
    needs_outline: bool = False  # whether it takes its scale from where fringes show
    states_sign: bool = False  # whether it can tell hills from valleys by itself
    sign_remedy: str = "Declare the steps."  # for a phase whose sign is unknown
    second_frame_px: tuple[int, int] | None = None  # where it has a second camera
    projector_px: tuple[int, int] | None = None  # where it has a calibrated projector
    interferometer: bool = False  # whether advice about a projector is beside the point


class Rig(Table, frozen=True, tag_field="kind"):
    """Turns phase into lengths. A subclass's fields are the keys of its file, and its tag is the file's `kind`."""

    @property
    def priors(self) -> Priors:
        raise NotImplementedError

    def datum(self, part: Measurement, reference: Measurement | None) -> Datum | None:
        """The plane from which this rig counts the part's phase, if it does."""
        return None

    def surface(self, result: Measurement) -> Surface:
        """The points, with flags for those that it drops. Where there is a datum, the phase counts from that."""
        raise NotImplementedError

    def surface_of_a_cut(self, result: Measurement, whole: WholeView) -> Surface:
        """The same under a mask or a region, which may hide what contradicts the rig."""
        return self.surface(result)
