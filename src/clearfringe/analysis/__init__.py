"""Figures from a surface. All skip the pixels that were not measured, and those that a mask leaves out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
