"""The stages pass maps on without copying them. A result that goes to the user has to own its maps."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


def unshared(result: Result, *sources: object) -> Result:
    """The result with copies of those arrays that it shares with its sources, so that neither can change the other."""
    theirs, ours = list(_arrays_in(sources)), list(_arrays_in(result))
    own: dict[int, Any] = {id(one): one for one in ours if not any(np.may_share_memory(one, other) for other in theirs)}
    return result if all(id(one) in own for one in ours) else deepcopy(result, memo=own)


def _arrays_in(value: object) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple) or is_dataclass(value):
        for part in value if isinstance(value, tuple) else vars(value).values():
            yield from _arrays_in(part)
