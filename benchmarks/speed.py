"""Time and memory beside NumPy and scikit-image: python benchmarks/speed.py [DATA]"""

import tracemalloc
from functools import partial

import numpy as np
from captures import LARGE, SMALL, capture, equal_steps, real_captures
from peers import numpy_demodulation, numpy_ladder, peer_job, svd_demodulation
from skimage.restoration import unwrap_phase
from timing import ROUNDS, best_seconds, ms, print_header, print_row

import clearfringe as cf
from clearfringe.numerics.kernels import thread_count
from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Camera

SLOW_ROUNDS = 1  # where the peer takes seconds


def whole_job(name, frames, rounds=ROUNDS):
    """Print its row, and return how many times faster `measure` is with denoising and without."""
    calls = partial(peer_job, frames), partial(cf.measure, frames), partial(cf.measure, frames, denoise=False)
    peer, denoised, plain = best_seconds(*calls, rounds=rounds)
    count, height, width = frames.shape
    ours = ms(denoised), f"{peer / denoised:.1f}", ms(plain), f"{peer / plain:.1f}"
    print_row(name, f"{count} of {width} × {height}", ms(peer), *ours)
    return peer / denoised, peer / plain


def whole_jobs():
    ours = "`measure`, ms", "Times faster", "Not denoised, ms", "Times faster"
    print_header("Capture", "Frames", "Peer, ms", *ours, words=(0, 1))
    if gains := [whole_job(f"`{name}`", frames) for name, frames in real_captures().items()]:
        denoised, plain = np.exp(np.log(gains).mean(axis=0))
        print_row("**Geometric mean of the real ones**", "", "", "", f"**{denoised:.1f}**", "", f"**{plain:.1f}**")
    whole_job("Simulated", capture(4, SMALL))
    whole_job("Simulated, large", large := capture(4, LARGE), SLOW_ROUNDS)
    tracemalloc.start()
    cf.measure(large)
    peak = tracemalloc.get_traced_memory()[1] / large[0].size
    tracemalloc.stop()
    print(f"\nThe large job's arrays peak at {peak:.0f} bytes a pixel, besides the frames.")


def single_call(job, peer_name, ours, peer, rounds=ROUNDS):
    mine, theirs = best_seconds(ours, peer, rounds=rounds)
    print_row(job, ms(mine), peer_name, ms(theirs), f"{theirs / mine:.1f}")


def single_calls():
    print_header("Call", "ms", "Peer", "ms", "Times faster", words=(0, 2))
    frames = capture(12, (1024, 1280))
    ours, peer = partial(cf.demodulate, frames, steps="equal"), partial(numpy_demodulation, frames)
    single_call("`demodulate`, 12 equal steps, 1280 × 1024", "NumPy", ours, peer)
    for name, gamma in (("", 1.0), (", with gamma 2.2 to correct", 2.2)):
        frames = capture(20, (512, 512), gamma)
        ours, peer = partial(cf.demodulate, frames), partial(svd_demodulation, frames)
        single_call(f"`demodulate`, 20 unknown steps, 512 × 512{name}", "PCA by SVD", ours, peer)

    fringes, position = (1, 8, 64), np.tile(np.linspace(0.1, 0.9, 1280), (1024, 1))
    light = [0.5 + 0.4 * np.cos(2 * np.pi * count * position + step) for count in fringes for step in equal_steps(4)]
    frames = Camera(read_noise=3 / 255).record(np.array(light), np.random.default_rng(0))
    ours, peer = partial(cf.measure, frames, fringes=fringes, denoise=False), partial(numpy_ladder, frames, fringes)
    single_call("`measure`, 3 frequencies of 4 steps, 1280 × 1024, not denoised", "NumPy", ours, peer)

    squared = np.sum(np.mgrid[-1:1:2240j, -1:1:2240j] ** 2, axis=0)
    for noise in (0.1, 0.7):
        wrapped = np.float32(wrap(190 * squared + np.random.default_rng(0).normal(0, noise, squared.shape)))
        ours, peer = partial(cf.unwrap, wrapped), partial(unwrap_phase, wrapped)
        single_call(f"`unwrap`, 5 megapixels, noise {noise} rad", "scikit-image", ours, peer, SLOW_ROUNDS)


if __name__ == "__main__":
    print(f"{thread_count()} threads")
    whole_jobs()
    single_calls()
