"""What `clearfringe train` gains on real captures: python benchmarks/real_training.py DATA [MINUTES]

It trains on the upper half of a capture. The lower half, which it never sees, is judged as in real_accuracy.py.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from real_accuracy import CAPTURES, compare

import clearfringe as cf


def main(data, minutes="3"):
    lines = []
    for name, (folder, region, counts) in CAPTURES.items():
        upper, lower = np.array_split(cf.read_frames(Path(data, folder), region=region)[:12], 2, axis=1)
        whole = cf.demodulate(lower)
        with tempfile.TemporaryDirectory() as place:
            np.save(capture := Path(place, "upper.npy"), upper)
            model, start = Path(place, "my-camera.onnx"), time.monotonic()
            command = [sys.executable, "-m", "clearfringe", "train", capture, "-o", model, "--minutes", minutes]
            subprocess.run(command, check=True)
            print(f"That took {time.monotonic() - start:.0f} s.\n")
            for count in counts:
                shipped, own = (compare(lower, whole, count, denoise)[1:] for denoise in (True, model))
                changes = f"{own[0] / shipped[0] - 1:+.0%} | {own[2] / shipped[2] - 1:+.1%}"
                lines.append(f"| {name} | {count} | {changes} | {shipped[1]:.1%} | {own[1]:.1%} |")
    print("| Capture | Frames | Disagreement | From other raw | Within 2 sigma, shipped | Trained |")
    print("| --- | --: | --: | --: | --: | --: |", *lines, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
