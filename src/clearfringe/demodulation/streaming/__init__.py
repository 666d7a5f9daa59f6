"""Demodulation one frame at a time, in memory that does not grow."""
