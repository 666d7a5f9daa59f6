"""One frame's phase error, sigma and time, beside the Fourier method's: python benchmarks/one_frame.py"""

import time
from itertools import product

import numpy as np
from scipy import fft, ndimage
from skimage.restoration import unwrap_phase

import clearfringe as cf
from clearfringe.simulation.carriers import random_carrier_frame
from clearfringe.simulation.shapes import log_uniform

SHAPE, SCENES = (256, 256), 30
PERIODS = ((3, 8), (8, 24), (24, 48))


def errors(wrapped, truth):
    """Their sizes, without the piston."""
    turn = np.exp(1j * wrapped) * truth.conj() / abs(truth)
    return abs(np.angle(turn / np.nanmean(turn)))


def side_bands(frame, period, direction):
    """Takeda's method with 12 windows about the true carrier."""
    spectrum = fft.fft2(frame - ndimage.gaussian_filter(frame, 0.6 * period))
    frequency = fft.fftfreq(frame.shape[1]) + 1j * fft.fftfreq(frame.shape[0])[:, None]
    offset = frequency * period * np.exp(-1j * direction) - 1
    for along, across in product((0.4, 0.6, 0.8, 1), (0.5, 1, 2)):
        yield np.angle(fft.ifft2(spectrum * np.exp(-((offset.real / along) ** 2) - (offset.imag / across) ** 2)))


def compare(rng, periods):
    """For the network and the side band: the error over the best window's, and the shares kept and within two sigma."""
    period, direction = log_uniform(rng, *periods), rng.uniform(-0.6, 0.6)
    frame, truth, noise = random_carrier_frame(rng, SHAPE, period, direction)
    lit = abs(truth) > min(2 * noise, abs(truth).max() / 2)
    lit[:8] = lit[-8:] = lit[:, :8] = lit[:, -8:] = False  # where the Fourier method wraps round
    figures = []
    for denoise in (True, False):
        result = cf.measure(frame, denoise=denoise)
        kept = lit & result.valid
        ours = errors(result.wrapped[kept], truth[kept])
        best = min(errors(wrapped[kept], truth[kept]).mean() for wrapped in side_bands(frame, period, direction))
        figures += [ours.mean() / best, kept.sum() / lit.sum(), np.mean(ours < 2 * result.sigma[kept])]
    return figures


def accuracy():
    columns = "Error over Fourier | Kept | Within 2 sigma"
    print(f"| Period, pixels | Refused | {columns} | {columns} |\n| --- |{' --: |' * 7}")
    for periods in PERIODS:
        rows = []
        for scene in range(SCENES):
            try:
                rows.append(compare(np.random.default_rng([7, *periods, scene]), periods))
            except cf.CaptureError:
                continue
        cells = [
            f"{np.exp(np.log(ratio).mean()):.2f} | {100 * kept.mean():.0f} % | {100 * np.median(within):.0f} %"
            for ratio, kept, within in np.transpose(rows).reshape(2, 3, -1)
        ]
        print("| {} to {} |".format(*periods), f"{SCENES - len(rows)} of {SCENES} | {' | '.join(cells)} |")


def speed():
    y, x = np.indices((964, 1292))
    light = 128 + 80 * np.cos(2 * np.pi * x / 16 + 3 * np.sin(x / 90) * np.cos(y / 70))
    frame = np.uint8(light + np.random.default_rng(0).normal(0, 5, x.shape))
    window = np.hypot(fft.fftfreq(964)[:, None], fft.fftfreq(1292) - 1 / 16) < 0.04
    calls = {
        "network": lambda: cf.measure(frame),
        "side band": lambda: cf.measure(frame, denoise=False),
        "SciPy and scikit-image": lambda: unwrap_phase(np.angle(fft.ifft2(fft.fft2(np.float32(frame)) * window))),
    }
    for name, call in calls.items():
        seconds = []
        for _ in range(4):
            start = time.process_time()
            call()
            seconds.append(time.process_time() - start)
        print(f"{name}: {min(seconds):.2f} s of CPU time")


if __name__ == "__main__":
    accuracy()
    speed()
