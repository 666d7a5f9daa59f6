"""A rendered camera and projector with lens distortion. It shares no code with the product's geometry."""

from functools import cache

import cv2
import numpy as np

from clearfringe.geometry import CameraProjector, Lens
from clearfringe.results import Sequence
from clearfringe.results.sequence import Fringes
from clearfringe.simulation import Camera, pattern_light

CAMERA = Lens((640, 480), (1100.0, 1102.0), (324.5, 236.0), (-0.14, 0.12, 8e-4, -5e-4))
PROJECTOR = Lens((800, 600), (1000.0, 1003.0), (396.0, 610.0), (0.06, -0.04, -6e-4, 4e-4))  # its lens is offset
ROTATION = cv2.Rodrigues(np.array([0.29, 0.34, 0.05]))[0]
TRANSLATION = -ROTATION @ [180.0, 5.0, 10.0]
RIG = CameraProjector(tuple(map(tuple, ROTATION.tolist())), tuple(TRANSLATION.tolist()), CAMERA, PROJECTOR)
FIELD_MM = 640 * 500 / 1100  # across the view, at the working distance of 500 mm

COLUMNS = Sequence((Fringes("columns", (1, 7, 40), steps=4),), PROJECTOR.size_px)
BOTH = Sequence((*COLUMNS.blocks, Fringes("rows", (1, 6, 30), steps=4)), PROJECTOR.size_px)


def matrix(lens):
    return np.array([[lens.focal_px[0], 0, lens.centre_px[0]], [0, lens.focal_px[1], lens.centre_px[1]], [0, 0, 1]])


@cache
def rays():
    """(H, W, 3) with z = 1, from OpenCV's own inverse of the distortion."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, CAMERA.size_px))).astype(float)
    exact = (cv2.TERM_CRITERIA_COUNT, 15, 0)
    undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    ideal = undistort(
        pixels.reshape(-1, 1, 2), matrix(CAMERA), np.array(CAMERA.distortion), R=None, P=None, criteria=exact
    )
    return np.dstack([ideal.reshape(pixels.shape), np.ones(pixels.shape[:2])])


def plane(depth, turn=(0, 0, 0)):
    """Each pixel's depth on a plane through (0, 0, depth)."""
    normal = cv2.Rodrigues(np.radians(turn, dtype=float))[0][:, 2]
    return depth * normal[2] / (rays() @ normal)


def sphere(centre, radius):
    """Each pixel's depth on the cap that faces the camera within 50 degrees, and NaN elsewhere."""
    along, length = rays() @ centre, np.sum(rays() ** 2, axis=2)
    inside = along**2 - length * (np.dot(centre, centre) - radius**2)
    return (along - np.sqrt(np.where(inside > 0.4 * radius**2, inside, np.nan))) / length


def board(image, mm_a_pixel, turn, centre):
    """The depth and the reflectance of a plane that carries this picture, with 4 x 4 samples a pixel."""
    rotation = cv2.Rodrigues(np.radians(turn, dtype=float))[0]
    depth = np.dot(centre, rotation[:, 2]) / (rays() @ rotation[:, 2])
    place = ((depth[..., None] * rays() - centre) @ rotation)[..., :2] / mm_a_pixel + (
        np.array(image.shape[::-1]) - 1
    ) / 2
    fine = cv2.resize(place.astype(np.float32), None, fx=4, fy=4)
    ink = cv2.remap(image, fine, None, cv2.INTER_LINEAR, borderValue=255)
    return depth, 0.15 + 0.85 * cv2.resize(ink.astype(np.float32), CAMERA.size_px, interpolation=cv2.INTER_AREA) / 255


def capture(depth, sequence=COLUMNS, reflectance=1.0, noise=2.0, seed=0):
    """Eight-bit frames through a slightly soft lens."""
    x, y, z = np.moveaxis((np.nan_to_num(depth, nan=500)[..., None] * rays()) @ ROTATION.T + TRANSLATION, -1, 0)
    (k1, k2, p1, p2), x, y = PROJECTOR.distortion, x / z, y / z
    r2 = x * x + y * y
    bent = (
        x * (1 + k1 * r2 + k2 * r2**2) + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * (1 + k1 * r2 + k2 * r2**2) + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
    )
    column, row = (f * axis + c for f, axis, c in zip(PROJECTOR.focal_px, bent, PROJECTOR.centre_px, strict=True))
    lit = np.isfinite(depth) & (abs(column - 399.5) < 400) & (abs(row - 299.5) < 300)
    patterns = pattern_light(sequence, column.astype(np.float32), row.astype(np.float32))
    sharp = (
        np.pad(np.float32(reflectance * (0.08 + 0.8 * lit * one)), 3, "reflect", reflect_type="odd") for one in patterns
    )
    light = [cv2.GaussianBlur(one, (0, 0), 0.6)[3:-3, 3:-3] for one in sharp]
    return Camera(read_noise=noise / 255).record(np.array(light), np.random.default_rng(seed))


POSES = [  # turns in degrees, and centres that reach toward the view's corners
    ((0, 0, 0), (0, 0, 440)),
    ((25, 0, 0), (-58, -42, 580)),
    ((-25, 0, 0), (58, 42, 580)),
    ((0, 25, 0), (54, -36, 560)),
    ((0, -22, 0), (-54, 36, 560)),
    ((18, 18, -10), (15, 10, 480)),
    ((-18, -15, 4), (-15, -12, 460)),
    ((-15, 20, 0), (0, 0, 420)),
]
SQUARES, SQUARE_MM = (12, 9), 15.0


def chessboard():
    return np.kron(np.indices(SQUARES[::-1]).sum(axis=0) % 2, np.full((60, 60), 255)).astype(np.uint8)


def charuco():
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
    return cv2.aruco.CharucoBoard(SQUARES, SQUARE_MM, 0.6 * SQUARE_MM, dictionary).generateImage((720, 540))


def board_captures(image, poses=POSES, seed=0):
    for number, (turn, centre) in enumerate(poses):
        depth, reflectance = board(image, SQUARE_MM / 60, turn, np.array(centre, float))
        yield capture(depth, BOTH, reflectance, seed=100 * seed + number)
