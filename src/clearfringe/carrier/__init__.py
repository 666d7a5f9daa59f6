"""Phase from one frame of carrier fringes."""

from clearfringe.carrier.stage import CarrierFrame

__all__ = ["CarrierFrame"]
