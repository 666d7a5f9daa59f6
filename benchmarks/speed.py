"""Time and memory beside NumPy and scikit-image, taking turns in one run: python benchmarks/speed.py"""

import time
import tracemalloc
from functools import partial

import numpy as np
from skimage.restoration import unwrap_phase

import clearfringe as cf
from clearfringe.numerics.kernels import thread_count
from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Camera, showpiece

CAMERA = Camera(read_noise=10 / 255)


def best_seconds(*calls, rounds=7):
    """The best time of each call, after a round that warms up."""
    best = np.full(len(calls), np.inf)
    for _ in range(rounds + 1):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def equal_steps(count):
    return 2 * np.pi * np.arange(count) / count


def capture(count, shape, gamma=1.0):
    return CAMERA.record(showpiece(shape, period=32).light(equal_steps(count)) ** gamma, np.random.default_rng(0))


def numpy_demodulation(frames):
    steps = equal_steps(len(frames))
    weights = np.float32([2 * np.cos(steps), -2 * np.sin(steps), np.ones_like(steps)]) / len(steps)
    real, imag, background = np.tensordot(weights, frames.astype(np.float32), 1)
    return np.arctan2(imag, real), np.hypot(real, imag), background


def svd_demodulation(frames):
    components = np.linalg.svd((frames - frames.mean(axis=0)).reshape(len(frames), -1).T, full_matrices=False)[0]
    return np.arctan2(components[:, 1], components[:, 0])


def peer_job(frames):
    return unwrap_phase(numpy_demodulation(frames)[0])


def numpy_ladder(frames, fringes):
    coarse, *finer = (numpy_demodulation(group)[0] for group in np.split(frames, len(fringes)))
    phase = coarse % (2 * np.pi)
    for wrapped, ratio in zip(finer, np.divide(fringes[1:], fringes[:-1]).tolist(), strict=True):
        phase = wrapped + 2 * np.pi * np.rint((ratio * phase - wrapped) / (2 * np.pi))
    return phase


def row(job, peer_name, ours, peer, rounds=7):
    mine, theirs = best_seconds(ours, peer, rounds=rounds)
    print(f"| {job} | {1e3 * mine:.0f} | {peer_name} | {1e3 * theirs:.0f} | {theirs / mine:.1f} |", flush=True)


def main():
    print(f"{thread_count()} threads\n\n| Job | ms | Peer | ms | Times faster |\n| --- | --: | --- | --: | --: |")
    frames, both = capture(4, (964, 1292)), "NumPy, scikit-image"
    for name, denoise in (("", True), (", not denoised", False)):
        ours = partial(cf.measure, frames, denoise=denoise)
        row(f"`measure`, 4 frames of 1292 × 964{name}", both, ours, partial(peer_job, frames))
    frames = capture(12, (1024, 1280))
    ours = partial(cf.demodulate, frames, steps="equal")
    row("`demodulate`, 12 equal steps, 1280 × 1024", "NumPy", ours, partial(numpy_demodulation, frames))
    for name, gamma in (("", 1.0), (", with gamma 2.2 to correct", 2.2)):
        frames = capture(20, (512, 512), gamma)
        job = f"`demodulate`, 20 unknown steps, 512 × 512{name}"
        row(job, "PCA by SVD", partial(cf.demodulate, frames), partial(svd_demodulation, frames))
    fringes, position = (1, 8, 64), np.tile(np.linspace(0.1, 0.9, 1280), (1024, 1))
    light = [0.5 + 0.4 * np.cos(2 * np.pi * count * position + step) for count in fringes for step in equal_steps(4)]
    frames = Camera(read_noise=3 / 255).record(np.array(light), np.random.default_rng(0))
    ours = partial(cf.measure, frames, fringes=fringes, denoise=False)
    row(
        "`measure`, 3 frequencies of 4 steps, 1280 × 1024, not denoised",
        "NumPy",
        ours,
        partial(numpy_ladder, frames, fringes),
    )
    squared = np.sum(np.mgrid[-1:1:2240j, -1:1:2240j] ** 2, axis=0)
    for noise in (0.1, 0.7):
        wrapped = np.float32(wrap(190 * squared + np.random.default_rng(0).normal(0, noise, squared.shape)))
        job = f"`unwrap`, 5 megapixels, noise {noise} rad"
        row(job, "scikit-image", partial(cf.unwrap, wrapped), partial(unwrap_phase, wrapped), rounds=1)
    frames = capture(4, (3050, 4084))
    row("`measure`, 4 frames of 4084 × 3050", both, partial(cf.measure, frames), partial(peer_job, frames), rounds=1)
    tracemalloc.start()
    cf.measure(frames)
    print(
        f"\nPeak in arrays for that last job: {tracemalloc.get_traced_memory()[1] / frames[0].size:.0f} bytes a pixel"
    )


if __name__ == "__main__":
    main()
