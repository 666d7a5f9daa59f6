"""Random fields and outlines, from which surfaces and their markings are built."""

import cv2
import numpy as np
import scipy
from numpy.random import Generator

Shape = tuple[int, int]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def axes(rng: Generator, shape: Shape, reach: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Pixel coordinates along and across a random direction, from an origin up to `reach` views outside the view."""
    y, x = (np.arange(n, dtype=np.float32) - n * rng.uniform(-reach, 1 + reach) for n in shape)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.8 else rng.integers(4) * np.pi / 2
    cosine, sine = float(np.cos(angle)), float(np.sin(angle))
    return cosine * x + sine * y[:, None], cosine * y[:, None] - sine * x


def field(rng: Generator, shape: Shape, width: float, stretch: float = 1.0, tail: float | None = None) -> np.ndarray:
    """A random field of unit variance, correlated over `width` pixels, and `stretch` times as far along one direction.

    Its spectrum is Gaussian, or with a `tail` falls as that power of the frequency, as a fractal's does.
    """
    size = [scipy.fft.next_fast_len(n + int(min(3 * width, n)), real=True) for n in shape]
    fy, fx = scipy.fft.fftfreq(size[0])[:, None].astype(np.float32), scipy.fft.rfftfreq(size[1]).astype(np.float32)
    angle = rng.uniform(0, np.pi)
    along = float(np.cos(angle)) * fx + float(np.sin(angle)) * fy
    squared = (2 * np.pi * width) ** 2 * (fx**2 + fy**2 + (stretch**2 - 1) * along**2)
    gain = np.exp(-np.minimum(squared / 2, 30)) if tail is None else (1 + squared) ** (-tail / 2)
    gain[0, 0] = 0
    white = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
    values = scipy.fft.irfft2(gain * white, size)
    return values[: shape[0], : shape[1]] / values.std()


def outline(rng: Generator, shape: Shape, radius: float) -> np.ndarray:
    """The inside of an ellipse, a rectangle, a polygon or a blob of about this radius."""
    kind = rng.integers(4)
    if kind == 0:
        angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        corners = np.cos(angle) + 1j * np.sin(angle) * rng.choice([1, rng.uniform(0.3, 1)])
    elif kind == 1:
        corners = np.array([1, 1, -1, -1]) + 1j * np.array([1, -1, -1, 1]) * log_uniform(rng, 0.15, 1.5)
    elif kind == 2:
        count = rng.integers(3, 8)
        corners = rng.uniform(0.5, 1.4, count) * np.exp(1j * np.sort(rng.uniform(0, 2 * np.pi, count)))
    else:
        angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        lobes = sum(rng.normal(0, 0.3 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 7))
        corners = np.exp(lobes + 1j * angle)
    turn = np.exp(1j * rng.uniform(0, 2 * np.pi)) if rng.random() < 0.8 else 1
    # Drawn finer and then sampled, so that each pixel is inside or outside by its centre.
    points = 3 * (_somewhere(rng, shape) + radius * turn * corners)
    canvas = np.zeros((3 * shape[0], 3 * shape[1]), np.uint8)
    cv2.fillPoly(canvas, [_vertices(points)], (1,), shift=4)
    return canvas[1::3, 1::3] > 0


def stroke(rng: Generator, shape: Shape, width: float) -> np.ndarray:
    """How much of each pixel a straight or curving line of this width covers."""
    length = log_uniform(rng, 20, 2 * max(shape))
    heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, rng.choice([0, 0.03, 0.15]), 24))
    path = np.cumsum(np.exp(1j * heading)) * length / 24
    canvas = np.zeros((3 * shape[0], 3 * shape[1]), np.uint8)
    points = 3 * (_somewhere(rng, shape) + path - path.mean())
    cv2.polylines(canvas, [_vertices(points)], False, (255,), round(3 * width), shift=4)
    cover = canvas[1::3, 1::3] if rng.random() < 0.4 else cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA)
    return cover / np.float32(255)


def lettering(rng: Generator, shape: Shape) -> np.ndarray:
    """How much of each pixel some lines of random text cover."""
    canvas = np.zeros(shape, np.uint8)
    size, start = log_uniform(rng, 0.4, 2.5), _somewhere(rng, shape)
    for line in range(rng.integers(1, 6)):
        text = "".join(map(chr, rng.integers(48, 123, 14)))
        origin = int(start.real - shape[1] / 2), int(start.imag + 34 * size * line)
        cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, (255,), int(1 + 2 * size), cv2.LINE_AA)
    return canvas / np.float32(255)


def _somewhere(rng: Generator, shape: Shape) -> complex:
    return complex(rng.uniform(0, shape[1]), rng.uniform(0, shape[0]))


def _vertices(points: np.ndarray) -> np.ndarray:
    """Complex points as OpenCV's coordinates with four fractional bits."""
    return np.rint(16 * np.stack([points.real, points.imag], axis=1)).astype(np.int32)
