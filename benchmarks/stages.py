"""Each stage of `measure` beside the least time that this machine allows it: python benchmarks/stages.py"""

import time
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import numpy as np
import torch
from speed import best_seconds, capture
from torch.utils.flop_counter import FlopCounterMode

import clearfringe as cf
from clearfringe import demodulation, pipeline, unwrapping
from clearfringe.denoising import phasors
from clearfringe.networks.files import from_onnx
from clearfringe.networks.kinds import Kind
from clearfringe.numerics.kernels import in_bands, quiet_blas

# The function that is timed, and the bytes a pixel that it must read and write at the least.
STAGES = {
    "Demodulate": (demodulation, "demodulate_steps", 4 + 21),
    "Pilot and flatten": (phasors, "flatten_for_noise", 12 + 28),
    "Periodic relief": (phasors, "periodic_relief", 8 + 4),
    "Network": (phasors, "estimate", None),
    "Guard, sigma and restore": (pipeline.stages, "denoise_phasor", 60 + 16),  # less the three before
    "Unwrap": (unwrapping, "unwrap_phasor", 4 + 8),
}


def bandwidth():
    """Bytes a second that all cores read and write in a plain copy."""
    source, target = np.ones((2, 10_000, 10_000), np.float32)

    def copy(top, bottom):
        target[top:bottom] = source[top:bottom]

    return 2 * source.nbytes / best_seconds(lambda: in_bands(copy, source.shape))[0]


def peak_flops():
    """What a large matrix product reaches on all cores."""
    matrix = np.ones((3000, 3000), np.float32)
    with quiet_blas():
        seconds = best_seconds(lambda: in_bands(lambda top, bottom: matrix[top:bottom] @ matrix, matrix.shape))[0]
    return 2 * len(matrix) ** 3 / seconds


def network_flops():
    """For each pixel."""
    with FlopCounterMode(display=False) as counter:
        from_onnx(pipeline.choose_denoiser(True).of_kind(Kind.PHASOR).content)(torch.zeros(1, 5, 256, 256))
    return counter.get_total_flops() / 256**2


def stage_seconds(frames):
    spent = Counter()

    def timed(name, function):
        def run(*arguments, **options):
            start = time.perf_counter()
            result = function(*arguments, **options)
            spent[name] += time.perf_counter() - start
            return result

        return run

    with ExitStack() as stack:
        for name, (module, function, _) in STAGES.items():
            stack.enter_context(mock.patch.object(module, function, timed(name, getattr(module, function))))
        cf.measure(frames)
    spent["Guard, sigma and restore"] -= sum(spent[name] for name in list(STAGES)[1:4])
    return spent


def main():
    columns = []
    for shape, rounds in (((964, 1292), 12), ((3050, 4084), 4)):
        frames = capture(4, shape)
        runs = [stage_seconds(frames) for _ in range(rounds)]
        columns.append((frames[0].size, {name: min(run[name] for run in runs) for name in STAGES}))
    speed, peak, work = bandwidth(), peak_flops(), network_flops()
    print(f"{speed / 1e9:.0f} GB/s, {peak / 1e9:.0f} GFLOP/s, and {work:,.0f} FLOP a pixel in the network\n")
    print("| Stage | Bound by | 1.25 MP, ms | Limit | 12.5 MP, ms | Limit |\n| --- | --- | --: | --: | --: | --: |")
    for name, (*_, traffic) in STAGES.items():
        least = traffic / speed if traffic else work / peak
        cells = " | ".join(f"{1e3 * spent[name]:.1f} | {1e3 * pixels * least:.1f}" for pixels, spent in columns)
        print(f"| {name} | {f'{traffic} bytes a pixel' if traffic else 'Arithmetic'} | {cells} |")


if __name__ == "__main__":
    main()
