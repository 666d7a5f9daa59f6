from .camera import Camera as Camera
from .camera import random_camera as random_camera
from .patterns import draw_patterns as draw_patterns
from .patterns import pattern_light as pattern_light
from .scenes import Scene as Scene
from .scenes import random_scene as random_scene
from .scenes import showpiece as showpiece
