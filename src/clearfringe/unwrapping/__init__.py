"""From wrapped phase to continuous phase: in space, through several patterns, or against a reference plane."""

from clearfringe.unwrapping.origin import require_first_frame, require_first_step, untold_first_steps
from clearfringe.unwrapping.reference import count_from, from_rest, on_turns_of, unwrap_change, with_settled_turns
from clearfringe.unwrapping.spatial import unwrap, unwrap_phasor
from clearfringe.unwrapping.temporal import counts_alone, is_absolute, is_too_noisy, unwrap_coded, unwrap_for_reference

__all__ = [
    "count_from",
    "counts_alone",
    "from_rest",
    "is_absolute",
    "is_too_noisy",
    "on_turns_of",
    "require_first_frame",
    "require_first_step",
    "untold_first_steps",
    "unwrap",
    "unwrap_change",
    "unwrap_coded",
    "unwrap_for_reference",
    "unwrap_phasor",
    "with_settled_turns",
]
