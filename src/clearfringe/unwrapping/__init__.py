"""From wrapped phase to continuous phase: in space, through several patterns, or against a reference plane."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
