"""The images, the noise, and the measures of error."""

from functools import cache

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Camera, Scene, papers
from clearfringe.simulation.shapes import field
from clearfringe.simulation.surfaces import random_surface

SIDE = 256
NOISES = ("Sensor", "Gaussian 25", "Gaussian 50", "Poisson")


def add_noise(clean, noise, rng):
    """To an image from 0 to 1. The sensor's and Poisson's strengths are drawn from the papers' ranges."""
    if noise == "Sensor":
        return papers.sensor_noise(clean, rng)
    if noise == "Poisson":
        return papers.poisson_noise(clean, rng)
    return papers.gaussian_noise(clean, rng, float(noise.split()[1]))


@cache
def photographs(folder):
    return [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) / np.float32(255) for file in sorted(folder.iterdir())]


def kodak(data, noise):
    """The middle of each photograph in grey, clean and noisy."""
    rng, half = np.random.default_rng(NOISES.index(noise)), SIDE // 2
    middles = [
        image[len(image) // 2 - half :, image.shape[1] // 2 - half :][:SIDE, :SIDE]
        for image in photographs(data / "kodak")
    ]
    return [(clean, add_noise(clean, noise, rng)) for clean in middles]


def as_levels(phase):
    """A wrapped map as the dual-domain paper holds it: an image from 0 to 1."""
    return np.float32(wrap(phase) / (2 * np.pi) + 0.5)


def as_phase(levels):
    return 2 * np.pi * (levels - 0.5)


def wrapped_maps(count, seed, noise, period=32):
    """Relief, true phase and noisy map of random parts. "Matte" and "Metal" get their noise through four frames."""
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        relief, _ = random_surface(rng, (SIDE, SIDE))
        phase = 2 * np.pi * np.arange(SIDE) / (period or rng.uniform(16, 64)) + relief
        if noise in ("Matte", "Metal"):
            shine = np.exp(0.6 * (noise == "Metal") * field(rng, (SIDE, SIDE), 25))
            light = Scene(phase, 0.45 * shine, 0.32 * shine).light(np.arange(4) * np.pi / 2)
            a, b, c, d = Camera(0.01, 0.005, 5e-4).record(light, rng).astype(float)
            yield relief, phase, as_levels(np.arctan2(d - b, a - c))
        else:
            yield relief, phase, add_noise(as_levels(phase), noise, rng)


def image_errors(clean, found):
    return [papers.psnr(clean, found), structural_similarity(clean, found.clip(0, 1), data_range=1)]


def phase_errors(relief, phase, found):
    """PSNR, SSIM, the phase's mean and RMS error, its mean error beside a 2π jump, and the height's RMS error in µm."""

    def height_um(shift):  # the paper's geometry, with 8 mm fringes
        return 650e3 * shift / (2 * np.pi * 180 / 8 + shift)

    clean, error = as_levels(phase), wrap(as_phase(found) - phase)
    height = np.sqrt(np.mean((height_um(relief + error) - height_um(relief)) ** 2))
    return [*image_errors(clean, found), *papers.phase_errors(phase, as_phase(found)), height]
