"""The README's picture, from a simulated capture: python benchmarks/picture.py"""

from pathlib import Path

import numpy as np
from captures import equal_steps
from matplotlib.figure import Figure
from peers import numpy_demodulation
from skimage.restoration import unwrap_phase

import clearfringe as cf
from clearfringe.simulation import Camera, showpiece

scene = showpiece()
light = scene.light(equal_steps(4) + np.radians([0, -9, 6, -5])) ** 1.4  # uneven steps and some gamma
frames = Camera(shot_gain=0.006, read_noise=0.01, impulses=5e-4).record(light, np.random.default_rng(0))
carrier = 2 * np.pi * np.arange(frames.shape[2]) / 24
phases = {
    "Plain arctangent": unwrap_phase(numpy_demodulation(frames)[0]),
    "clearfringe": cf.measure(frames).phase,
}

figure = Figure((12, 3.3), layout="constrained")
first, *others = figure.subplots(1, 3, subplot_kw={"xticks": [], "yticks": []})
first.imshow(frames[0], "gray")
first.set_title("One of four simulated frames")
for axes, (name, phase) in zip(others, phases.items(), strict=True):
    phase = phase - np.nanmedian(phase - scene.phase)
    image = axes.imshow(phase - carrier, vmin=-0.6, vmax=4, interpolation="nearest")
    axes.set_title(f"{name}: {np.sqrt(np.nanmean((phase - scene.phase) ** 2)):.3f} rad RMS error")
figure.colorbar(image, label="Relief, rad", shrink=0.9)
figure.savefig(Path(__file__).parents[1] / "docs/figures/before-and-after.jpg", dpi=130, pil_kwargs={"quality": 85})
