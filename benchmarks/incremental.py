"""Repeat the incremental PCA paper's experiments, and time a watch: python benchmarks/incremental.py DATA

DATA holds the folders `mirror-12` and `mirror-6`. The figure goes to runs/incremental.png.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from peers import svd_demodulation
from sklearn.decomposition import IncrementalPCA
from timing import best_seconds

import clearfringe as cf
from clearfringe.live import Rule, Watch
from clearfringe.live.arrivals import Arrival

CASES = ((0.15, 25), (0.3, 50), (0.6, 75))  # contrast, and the paper's SNR: squared modulation over noise variance


def simulate(contrast, snr, count, shape=(512, 512), fringes=3):
    """Closed fringes with random steps and uniform noise, in eight bits."""
    rng, modulation = np.random.default_rng(1), 128 * contrast
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    phase, reach = np.float32(np.pi * fringes * (x**2 + y**2 + 0.3 * x)), modulation * np.sqrt(3 / snr)
    steps = np.float32(rng.uniform(-np.pi, np.pi, count))
    light = (128 + modulation * np.cos(phase + step) + rng.uniform(-reach, reach, shape) for step in steps)
    return phase, np.stack([np.uint8(np.rint(frame)) for frame in light])


def error(wrapped, phase):
    """Without the sign and piston, which unknown steps leave open."""
    turn = max(
        (np.exp(1j * (sign * wrapped.reshape(phase.shape) - phase)) for sign in (1, -1)), key=lambda t: abs(t.sum())
    )
    return np.angle(turn / turn.mean())


def fed(frames):
    pca = cf.IncrementalPCA()
    for frame in frames:
        pca.add(frame)
    return pca


def incremental(frames):
    return fed(frames).result().wrapped


def components(frames):
    return fed(frames).components[:2]


def as_in_the_paper(frames):
    return fed(frames).uncorrected_phase


def scikit_learn(frames):
    pca, rows = IncrementalPCA(3), np.float32(frames.reshape(len(frames), -1))
    for batch in np.split(rows, range(3, len(rows))):
        pca.partial_fit(batch)
    return np.arctan2(*pca.components_[:2])


METHODS = {
    "`IncrementalPCA`": incremental,
    "The same, without the ripple's correction": as_in_the_paper,
    "scikit-learn's `IncrementalPCA`": scikit_learn,
    "Batch PCA by SVD": svd_demodulation,
    "`demodulate`, the robust fit": lambda frames: cf.demodulate(frames).wrapped,
}


def gammas(frames):
    """After each frame from the fourth: incrementally, and from a batch decomposition."""
    pca, curves = cf.IncrementalPCA(), []
    for count, frame in enumerate(frames, 1):
        pca.add(frame)
        if count >= 4:
            curves.append((count, pca.gamma, cf.batch_pca(frames[:count]).gamma))
    return np.transpose(curves)


def print_table():
    captures = [simulate(*case, 20) for case in CASES]
    times = best_seconds(*(partial(method, captures[0][1]) for method in METHODS.values()), rounds=3)
    print("| Method | " + " | ".join(f"Contrast {contrast}, SNR {snr}" for contrast, snr in CASES) + " | ms |")
    print("| --- |" + " --: |" * 4)
    for (name, method), seconds in zip(METHODS.items(), times, strict=True):
        errors = " | ".join(f"{error(method(frames), phase).std():.4f}" for phase, frames in captures)
        print(f"| {name} | {errors} | {1e3 * seconds:.0f} |")


def print_frame_rate():
    """Of a whole watch, with its checks and fits, on frames that are already in memory. Each is new to it."""
    frames = simulate(0.6, 75, 120, (2048, 2448), fringes=20)[1]
    arrivals, watch = [Arrival("", frame) for frame in frames], Watch(Rule(tolerance=0))
    Watch(Rule()).run(iter(arrivals[:8]), 60, bool, id)
    start = time.perf_counter()
    watch.run(iter(arrivals), 600, bool, id)
    print(f"\n`watch` at 2448 × 2048: {len(watch.names) / (time.perf_counter() - start):.0f} frames a second")
    ours, theirs = best_seconds(partial(incremental, frames[:20]), partial(scikit_learn, frames[:20]), rounds=1)
    print(f"`IncrementalPCA` alone: {20 / ours:.0f}; scikit-learn's: {20 / theirs:.1f}")


def draw(data, file):
    figure = Figure((13, 9.5), dpi=75, layout="constrained")
    axes = figure.subplot_mosaic("aaabbbcccddd;eeefffggghhh;SSSSMMMMNNNN")
    phase, frames = simulate(*CASES[0], 20)
    pictures = [frames[0], *components(frames), incremental(frames)]
    for key, title, picture in zip(
        "abcd", ("Contrast 0.15, SNR 25", "Component 1", "Component 2", "Phase"), pictures, strict=True
    ):
        axes[key].imshow(picture, cmap="twilight" if key == "d" else "gray")
        axes[key].set(title=title, xticks=[], yticks=[])
    # The ripple grows as the fringes get fewer.
    phase, frames = simulate(*CASES[2], 40, fringes=1)
    corrected = fed(frames).result()
    ripples = {
        "Modulation, uncorrected": np.hypot(*components(frames)),
        "Modulation, corrected": corrected.modulation,
        "Phase error, uncorrected": error(as_in_the_paper(frames), phase),
        "Phase error, corrected": error(incremental(frames), phase),
    }
    for key, (title, picture) in zip("efgh", ripples.items(), strict=True):
        image = axes[key].imshow(
            picture / picture.mean() - 1 if key in "ef" else picture, cmap="RdBu_r", vmin=-0.1, vmax=0.1
        )
        axes[key].set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, label="share of the mean, or rad")
    series = [("S", f"contrast {case[0]}", simulate(*case, 40)[1]) for case in CASES]
    series += [(key, name, cf.read_frames(data / name)) for key, name in (("M", "mirror-12"), ("N", "mirror-6"))]
    for key, name, frames in series:
        count, ours, batch = gammas(frames)
        (line,) = axes[key].semilogy(count, 100 * ours, label=name)
        axes[key].semilogy(count, 100 * batch, "o", markersize=3, color=line.get_color())
        print(f"{name}: gamma {ours[-1]:.1%} at the end, at most {abs(ours - batch).max():.2%} from the batch's")
    for key in "SMN":
        axes[key].axhline(10, color="grey", linestyle="--")
        axes[key].set(xlabel="frames", ylabel="gamma, % (dots: batch PCA)")
        axes[key].legend()
    file.parent.mkdir(exist_ok=True)
    figure.savefig(file)


if __name__ == "__main__":
    print_table()
    print_frame_rate()
    draw(Path(sys.argv[1]), Path("runs/incremental.png"))
