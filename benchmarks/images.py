"""`denoise` on fresh simulated fringe frames, beside the best Gaussian filter: python benchmarks/images.py"""

import numpy as np
from scipy import ndimage
from timing import print_header, print_row

import clearfringe as cf
from clearfringe.simulation import Camera, random_scene

SCENES = 24
CAMERAS = {
    "White, 10 of 255": Camera(read_noise=10 / 255),
    "Shot, read and impulses": Camera(0.01, 0.005, 5e-4),
    "White, 8 of 255, then JPEG at quality 75": Camera(read_noise=8 / 255, jpeg_quality=75),
    "Speckle of 10 %, with a grain of two pixels": Camera(speckle=0.1, speckle_px=0.8),
}


def errors(camera, number):
    """Of the denoised frame, over that of the noisy one and over that of the best filter."""
    rng = np.random.default_rng([41, number])
    light = random_scene(rng, speckled_share=0).light(np.zeros(1)).clip(0, 1)
    noisy = np.float32(camera.record(light, rng)[0])

    def error(image):
        return np.sqrt(np.mean((image - 255 * light[0]) ** 2))

    best = min(error(ndimage.gaussian_filter(noisy, width)) for width in (0, 0.5, 0.7, 1, 1.4, 2, 2.8))
    return error(cf.denoise(noisy)) / np.array([error(noisy), best])


if __name__ == "__main__":
    print_header("Noise", "Error over raw", "Worst frame", "Over the best Gaussian filter")
    for name, camera in CAMERAS.items():
        ratios = np.array([errors(camera, number) for number in range(SCENES)])
        over_raw, over_filter = np.exp(np.log(ratios).mean(axis=0))
        print_row(name, f"{over_raw:.2f}", f"{ratios[:, 0].max():.2f}", f"{over_filter:.2f}")
