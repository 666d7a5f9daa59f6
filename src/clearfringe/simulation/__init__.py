"""Simulated surfaces, fringes and cameras, with known truth."""

from clearfringe.simulation.camera import Camera, random_camera
from clearfringe.simulation.patterns import draw_patterns, pattern_light
from clearfringe.simulation.scenes import Scene, random_scene, showpiece

__all__ = ["Camera", "Scene", "draw_patterns", "pattern_light", "random_camera", "random_scene", "showpiece"]
