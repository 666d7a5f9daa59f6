"""Measuring while the frames arrive."""

from clearfringe.live.developing import Reading
from clearfringe.live.sources import open_source
from clearfringe.live.watching import Rule, Watch

__all__ = ["Reading", "Rule", "Watch", "open_source"]
