from .reading import load_any as load_any
from .reading import read_surface as read_surface
from .scale import Scale as Scale
