"""The one error that users are meant to catch."""

from collections.abc import Iterator
from contextlib import contextmanager

from clearfringe.results.causes import Cause


class CaptureError(ValueError):
    """Input that cannot be measured. The message names the cause and what to do, and `cause` tells it to programs."""

    def __init__(self, message: str, cause: Cause = Cause.BAD_INPUT) -> None:
        super().__init__(message)
        self.cause = cause


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say in which of several inputs an error arose."""
    try:
        yield
    except CaptureError as error:
        raise CaptureError(f"In {place}: {error}", error.cause) from None


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """Around imports that only an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'In clearfringe\'s checkout, run: pip install ".[{name}]"'
        raise CaptureError(
            f"This needs the {name} extra, and {error.name} is missing. {advice}", Cause.MISSING_EXTRA
        ) from error
