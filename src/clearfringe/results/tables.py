"""The base of everything that people describe in a TOML file, or build in Python."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from clearfringe.results.causes import Cause
from clearfringe.results.errors import CaptureError

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Finite = Annotated[float, Meta(ge=-1e12, le=1e12)]
Pixels = Annotated[int, Meta(ge=1, le=100_000)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table whose keys are this class's fields, and no others."""

    def __post_init__(self) -> None:
        """msgspec checks only what it decodes, so each field is put through that, wherever it came from."""
        for field in msgspec.structs.fields(self):
            value = getattr(self, field.name)
            try:
                checked = msgspec.convert(value if field.type is np.ndarray else _plain(value), field.type)
            except msgspec.ValidationError as error:
                raise CaptureError(f"{field.encode_name}: {error}", Cause.BAD_DESCRIPTION) from None
            msgspec.structs.force_setattr(self, field.name, checked)
        self.check()

    def check(self) -> None:
        """Refuse keys that are each in range, but do not go together."""


def _plain(value: Any) -> Any:
    """With Python's numbers in place of NumPy's."""
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
