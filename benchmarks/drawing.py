"""The time that a drawing's figures take on a megapixel, and with a result's folder the guide's picture of it.

python benchmarks/drawing.py [RESULT]
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np

import clearfringe as cf
from clearfringe.io.surfaces.building import of_grid


def timed():
    y, x = np.mgrid[-1:1:1000j, -1:1:1000j]
    heights = 1e-4 * (x * x + y * y) ** 2 + np.random.default_rng(0).normal(0, 1e-6, x.shape)
    surface = of_grid(heights, (0.1, 0.1)).with_pupil(499.5, 499.5, 500)
    start = time.process_time()
    cf.drawing_figures(surface, wavelength_nm=550, radius_mm=1000, s_filter_mm=0.5, l_filter_mm=10)
    cf.zernike_terms(surface, basis="annular")
    print(f"{time.process_time() - start:.2f} s of processor time")


def picture(folder):
    surface = cf.read_surface(folder)
    figures = cf.drawing_figures(surface, wavelength_nm=550)
    psf, mtf, psd = figures.light.psf, figures.light.mtf, figures.psd
    figure, (heights, image, transfer, spectrum) = plt.subplots(1, 4, figsize=(14, 3.3), layout="constrained")
    figure.colorbar(heights.imshow(1e6 * surface.z_mm[:, surface.valid.any(axis=0)]), label="nm")
    heights.set(title="Departure from a paraboloid", xticks=[], yticks=[])
    reach = len(psf.intensity) * psf.pitch_urad / 2
    image.imshow(psf.intensity, "gray", norm="log", vmin=1e-4, extent=(-reach, reach) * 2)
    image.set(title="PSF at 550 nm, over four decades", xlabel="µrad")
    transfer.plot(mtf.cycles_a_mrad, np.transpose([mtf.measured, mtf.perfect]), label=["measured", "perfect"])
    transfer.set(title="MTF", xlabel="cycles/mrad")
    transfer.legend()
    spectrum.loglog(psd.cycles_a_mm, psd.nm2_mm2)
    spectrum.set(title="PSD", xlabel="cycles/mm", ylabel="nm² mm²")
    figure.savefig("docs/figures/mirror.jpg", dpi=100)


timed()
for result in sys.argv[1:]:
    picture(result)
