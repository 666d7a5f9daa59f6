"""The mean of several results of one part."""

from clearfringe.analysis.averaging.mean import Mean, average

__all__ = ["Mean", "average"]
