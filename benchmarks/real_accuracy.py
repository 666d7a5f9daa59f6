"""Two measurements of one real surface must agree within their sigma: python benchmarks/real_accuracy.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

import clearfringe as cf


def pairs(folder):
    """Two sets of frames, and the whole numbers by which to multiply their phases so that the surface cancels."""
    scan = cf.read_frames(folder / "calibrated-scan/frames", region=(400, 340, 560, 520))[:12]
    for count in (3, 4, 6):
        yield f"`calibrated-scan`, two sets of {count} frames", scan[:: 12 // count], scan[1 :: 12 // count], (1, 1)
    cups = cf.read_frames(folder / "cups", region=(400, 300, 1000, 700))
    yield "`cups`, 3 frames at each of two periods", cups[:3], cups[3:6], (2, 3)
    mirror = cf.read_frames(folder / "mirror-12")
    yield "`mirror-12`, its first and last 6 frames", mirror[:6], mirror[6:], (1, 1)


def disagreement(first, second, factors):
    """The robust standard deviation of the gap, as of one measurement, and the share of it within two sigma."""
    turn = np.exp(1j * (factors[0] * first.wrapped - factors[1] * second.wrapped))
    known = np.isfinite(turn)
    gap = abs(np.angle(turn[known] / turn[known].mean()))
    sigma = np.hypot(factors[0] * first.sigma, factors[1] * second.sigma)[known]
    return np.median(gap) / 0.6745 / np.hypot(*factors), np.mean(gap < 2 * sigma)


def main(folder):
    print("| Pair | `demodulate`, rad | Within 2 sigma | `measure`, rad | Within 2 sigma |")
    print("| --- | --: | --: | --: | --: |")
    for name, first, second, factors in pairs(Path(folder)):
        figures = (disagreement(call(first), call(second), factors) for call in (cf.demodulate, cf.measure))
        print(f"| {name} |", *(f"{size:.3f} | {100 * share:.1f} % |" for size, share in figures), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
