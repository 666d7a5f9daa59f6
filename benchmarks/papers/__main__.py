"""Repeat the denoising papers' experiments: python benchmarks/papers DATA [presets|small]

DATA holds the folders `kodak` and `bsd68`. Finished parts are kept under runs/papers, so a rerun carries on.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import experiments
import presentation

from clearfringe.numerics.kernels import thread_count

if __name__ == "__main__":
    data = Path(sys.argv[1])
    parts = sys.argv[2:] or ["presets", "small"]
    offered = {"presets": experiments.PRESET_RUNS, "small": experiments.SMALL_RUNS}
    runs = [name for part in parts for name in offered[part]]
    workers = thread_count()
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1")  # small networks train faster side by side
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for name in pool.map(experiments.train, runs, [data] * len(runs)):
            print(f"trained {name}", file=sys.stderr, flush=True)
    if "presets" in parts:
        presentation.print_presets(data)
    if "small" in parts:
        presentation.print_small_runs(data)
        presentation.draw(experiments.FOLDER / "papers.png")
