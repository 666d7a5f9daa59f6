"""From wrapped phase to continuous phase."""

from clearfringe.unwrapping.spatial import unwrap, unwrap_phasor
from clearfringe.unwrapping.temporal import is_absolute, is_too_noisy, unwrap_coded
from clearfringe.unwrapping.turns import count_from

__all__ = ["count_from", "is_absolute", "is_too_noisy", "unwrap", "unwrap_coded", "unwrap_phasor"]
