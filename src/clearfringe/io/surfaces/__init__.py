"""Height maps from other instruments, and our own exports."""

from clearfringe.io.surfaces.reading import load_any, read_surface
from clearfringe.io.surfaces.scale import Scale

__all__ = ["Scale", "load_any", "read_surface"]
