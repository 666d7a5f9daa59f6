"""The pictures of the guide to one frame: python benchmarks/one_frame_pictures.py DATA_FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import clearfringe as cf
from clearfringe.geometry import Interferometer

FIGURES = Path(__file__).parents[1] / "docs/figures"


def draw(name, *panels):
    figure, axes = plt.subplots(1, len(panels), figsize=(11, 3.3), layout="constrained")
    for axis, (title, values, colours) in zip(axes, panels, strict=True):
        low, high = np.nanquantile(values, [0.002, 0.998])
        image = axis.imshow(values, colours, vmin=low, vmax=high)
        axis.set_title(title)
        axis.set_axis_off()
        if colours != "gray":
            figure.colorbar(image, shrink=0.85)
    figure.savefig(FIGURES / name, dpi=100, pil_kwargs={"quality": 85})


def main(data):
    frame = cf.read_frames(Path(data, "one-frame/Image197.jpg"))[0]
    rig = Interferometer(wavelength_nm=654, diameter_mm=152.2, radius_mm=1215, known_negative="spherical")
    surface, crop = cf.measure(frame, rig=rig).surface, np.s_[:, 90:690]
    heights = ("Surface, nm", 1e6 * surface.z_mm[crop], "viridis"), ("Sigma, nm", 1e6 * surface.sigma_mm[crop], "magma")
    draw("one-frame.jpg", ("One picture", frame[crop], "gray"), *heights)
    print(f"Spherical aberration: {cf.zernike(surface, 11)[10].rms_nm:.1f} nm RMS")

    holograms = np.load(Path(data, "one-frame/hologram_cell.npz"))
    cell, empty = holograms["data"], holograms["bg_data"]
    change = "Change of phase, rad", cf.measure(cell, reference=empty).phase, "viridis"
    draw("change.jpg", ("With the cell", cell, "gray"), ("Without", empty, "gray"), change)


if __name__ == "__main__":
    main(*sys.argv[1:])
