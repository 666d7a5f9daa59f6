"""Small scenes with known truth, and measures of error."""

import numpy as np

from clearfringe.numerics.trig import wrap
from clearfringe.results import Budget, ErrorTerm, Source, Surface, View
from clearfringe.simulation import Camera, Scene

SHAPE = (160, 200)
Y, X = np.indices(SHAPE)
BUMP = 0.6 * np.exp(-((np.hypot(X - 100, Y - 80) / 35) ** 2))  # a nulled phase


def equal(count):
    return 2 * np.pi * np.arange(count) / count


def part(relief=0.0, reflectance=1.0, period=21.3):
    """A gently curved surface under projected fringes."""
    phase = 2 * np.pi * (X + 0.2 * Y) / period + 1.5 * np.sin(X / 45) * np.cos(Y / 38) + relief
    return Scene(phase, np.full(SHAPE, 0.46) * reflectance, np.full(SHAPE, 0.32) * reflectance)


def mirror(fringes):
    """Closed fringes under a Gaussian beam."""
    squared = ((X - 110) ** 2 + (Y - 70) ** 2) / 140**2
    beam = 0.5 * np.exp(-squared / 2)
    return Scene(2 * np.pi * fringes * squared, beam, 0.6 * beam)


def record(light, noise=2.0, seed=0):
    """Eight-bit frames with white noise of this many levels."""
    return Camera(read_noise=noise / 255).record(light, np.random.default_rng(seed))


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))


def error(wrapped, scene):
    """Phase error without the piston, which unknown steps leave open."""
    turn = np.exp(1j * (wrapped - scene.phase))
    return np.angle(turn * np.nanmean(turn).conj())


def bump_height(phasor):
    """As measured, and its sigma from the steps and the bench's other terms."""
    top, foot = BUMP > 0.595, BUMP < 0.002
    rise = np.nanmean(np.exp(1j * phasor.wrapped[top])) / np.nanmean(np.exp(1j * phasor.wrapped[foot]))
    doubt = phasor.budget.size_of(Source.STEPS) + 0 * BUMP
    return abs(np.angle(rise)), doubt[top].mean()


def least_squares(frames, steps):
    design = np.stack([np.ones(len(steps)), np.cos(steps), -np.sin(steps)], axis=1)
    _, real, imag = np.tensordot(np.linalg.pinv(design), frames, 1)
    return np.arctan2(imag, real)


def largest_gap(first, second):
    return np.nanmax(abs(wrap(first - second)))


def surface_at(x, y, z, sigma=0.001, brightness=100, **more):
    """With white noise, and without the pixels whose z is NaN."""
    x, y, z, brightness = (np.float32(plane + 0 * X) for plane in (x, y, z, brightness))
    budget = Budget.of(ErrorTerm(Source.NOISE, sigma))
    surface = Surface(x, y, z, np.zeros(SHAPE, np.uint16), budget, brightness, View.whole(SHAPE), **more)
    return surface.within(np.isfinite(z))
