"""Where the time of `measure` goes: python benchmarks/stages.py [DATA]

Each column is one run, the quickest, with a clock around each stage. So the stages add up to the whole job.
"""

import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
from captures import LARGE, SMALL, capture, real_captures
from timing import best_runs, best_seconds, ms, print_header, print_row

import clearfringe as cf
from clearfringe import demodulation, unwrapping
from clearfringe.denoising import Kind, load_model, phasors
from clearfringe.denoising.model_file import weights_of
from clearfringe.numerics.kernels import in_bands, quiet_blas
from clearfringe.pipeline import stages

# The function that is timed, and the bytes a pixel that it must read and write at the least.
STAGES = {
    "Demodulate": (demodulation, "demodulate_steps", 4 + 21),
    "Correct the bench": (stages, "remove_artefacts", 16),
    "Denoise: take the fringes out": (phasors, "flatten_for_noise", 12 + 28),
    "Denoise: find periodic relief": (phasors, "periodic_relief", 8 + 4),
    "Denoise: the network": (phasors, "estimate", None),
    "Denoise: keep defects, find sigma": (stages, "denoise_phasor", 60 + 16),
    "Unwrap": (unwrapping, "unwrap_phasor", 4 + 8),
}


def stage_seconds(frames):
    """Of one run. A stage that runs within another counts only for itself."""
    spent = Counter()

    def timed(name, function, *arguments, **options):
        start, before = time.perf_counter(), spent.total()
        result = function(*arguments, **options)
        spent[name] += time.perf_counter() - start - (spent.total() - before)
        return result

    with ExitStack() as stack:
        for name, (module, function, _) in STAGES.items():
            stack.enter_context(mock.patch.object(module, function, partial(timed, name, getattr(module, function))))
        timed("The rest", cf.measure, frames)
    return spent


def bandwidth():
    """Bytes a second that all cores read and write in a plain copy."""
    source, target = np.ones((2, 10_000, 10_000), np.float32)

    def copy(top, bottom):
        target[top:bottom] = source[top:bottom]

    return 2 * source.nbytes / best_seconds(lambda: in_bands(copy, source.shape))[0]


def peak_flops():
    """What a large matrix product reaches on all cores."""
    matrix = np.ones((2000, 2000), np.float32)
    with quiet_blas():
        (seconds,) = best_seconds(lambda: in_bands(lambda top, bottom: matrix[top:bottom] @ matrix, matrix.shape))
    return 2 * len(matrix) ** 3 / seconds


def network_flops():
    """For each pixel. Winograd's method leaves a quarter of a 3 × 3 convolution's."""
    total = 0
    for name, weights in weights_of(load_model(Kind.PHASOR).content).items():
        if weights.ndim == 4:
            part, number = name.split(".")[:2]
            halvings = 1 if part == "head" else int(number) + (2 if part == "up" else 1)
            total += 2 * weights.size / 4**halvings / (4 if weights.shape[-1] == 3 else 1)
    return total


def main():
    captures = {f"`{name}`": frames for name, frames in real_captures().items()}
    captures |= {"Simulated, large": capture(4, LARGE), "Simulated": capture(4, SMALL)}
    runs = [best_runs(partial(stage_seconds, frames))[0][1] for frames in captures.values()]
    speed, peak, work = bandwidth(), peak_flops(), network_flops()

    print_header("Stage, ms", *captures, "Its limit")
    for name, (*_, traffic) in STAGES.items():
        least = np.prod(SMALL) * (traffic / speed if traffic else work / peak)
        print_row(name, *(ms(run[name]) for run in runs), f"{1e3 * least:.1f}")
    print_row("The rest", *(ms(run["The rest"]) for run in runs), "")
    print_row("**`measure`**", *(f"**{ms(run.total())}**" for run in runs), "")
    print(
        f"\nThe limits are for {speed / 1e9:.0f} GB/s, {peak / 1e9:.0f} GFLOP/s, and the network's {work:,.0f} "
        "operations a pixel."
    )


if __name__ == "__main__":
    main()
