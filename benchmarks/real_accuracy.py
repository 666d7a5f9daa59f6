"""Accuracy on real captures, which have no truth: python benchmarks/real_accuracy.py DATA

Two disjoint sets of one capture's frames show the same surface, so they must agree, and within their sigma. Blurring
would win that, so one set is also held against the raw phase of all the other frames, beside the best Gaussian filter.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import clearfringe as cf

CAPTURES = {  # twelve frames, the part of them to use, and how many make a set
    "Scanner": ("calibrated-scan/frames", (400, 340, 560, 520), (3, 4, 6)),
    "Interferometer": ("mirror-12", None, (6,)),
}


def textbook(frames, steps):
    design = np.column_stack([np.ones_like(steps), np.cos(steps), -np.sin(steps)])
    _, real, imag = np.tensordot(np.linalg.pinv(design), frames, 1)
    return real + 1j * imag


def gap(first, second, lit):
    """Between two wrapped phases, without their piston."""
    turn = np.exp(1j * (first - second))[lit]
    return np.angle(turn / turn.mean())


def sets_of(count, steps):
    """Interleaved, or one turn after the other where the frames go round twice."""
    if np.ptp(np.unwrap(steps)) > 3 * np.pi:
        return np.arange(count), np.arange(count, 2 * count)
    return np.arange(0, 12, 12 // count), np.arange(1, 12, 12 // count)


def compare(frames, whole, count, denoise=True):
    sets = sets_of(count, whole.steps)
    first, second = (cf.measure(frames[chosen], denoise=denoise) for chosen in sets)
    strong = whole.valid & (whole.modulation > 0.3 * np.median(whole.modulation[whole.valid]))
    lit = ndimage.binary_erosion(strong, iterations=4) & first.valid & second.valid
    one, other = (textbook(frames[chosen], whole.steps[chosen]) for chosen in sets)
    between = gap(first.wrapped, second.wrapped, lit)
    covered = np.mean(abs(between) < 2 * np.hypot(first.sigma, second.sigma)[lit])

    rest = np.setdiff1d(np.arange(12), sets[0])
    target = np.angle(textbook(frames[rest], whole.steps[rest]))
    fringes = np.exp(1j * np.angle(ndimage.gaussian_filter(one, 4)))
    filtered = (fringes * ndimage.gaussian_filter(one / fringes, width) for width in (0.5, 0.7, 1, 1.4, 2, 3, 5))
    best_filter = min(gap(np.angle(phasor), target, lit).std() for phasor in filtered)
    over_filter = gap(first.wrapped, target, lit).std() / best_filter
    return gap(np.angle(one), np.angle(other), lit).std(), between.std(), covered, over_filter


def two_periods(frames):
    """The share within two sigma for three frames at each of two periods, as 2 to 3. Even stray light differs then."""
    fine, coarse = cf.measure(frames[:3]), cf.measure(frames[3:6])
    lit = fine.valid & coarse.valid
    between = gap(2 * fine.wrapped, 3 * coarse.wrapped, lit)
    return np.mean(abs(between) < 2 * np.hypot(2 * fine.sigma, 3 * coarse.sigma)[lit])


def main(data):
    print("| Capture | Frames | Disagreement, textbook | Ours | Within 2 sigma | Over the best Gaussian filter |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name, (folder, region, counts) in CAPTURES.items():
        frames = cf.read_frames(data / folder, region=region)[:12]
        whole = cf.demodulate(frames)
        for count in counts:
            raw, ours, covered, ratio = compare(frames, whole, count)
            print(f"| {name} | {count} | {raw:.3f} | {ours:.3f} | {covered:.1%} | {ratio:.2f} |", flush=True)
    cups = cf.read_frames(data / "cups", region=(400, 300, 1000, 700))
    print(f"Glazed cups under two periods: {two_periods(cups):.1%} within 2 sigma")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
