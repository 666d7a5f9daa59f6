"""The base of everything that people describe in a TOML file."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Finite = Annotated[float, Meta(ge=-1e12, le=1e12)]
Pixels = Annotated[int, Meta(ge=1, le=100_000)]


class Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table whose keys are this class's fields, and no others."""
