"""From wrapped phase to continuous phase."""

from clearfringe.unwrapping.spatial import unwrap
from clearfringe.unwrapping.temporal import is_absolute, unwrap_coded

__all__ = ["is_absolute", "unwrap", "unwrap_coded"]
