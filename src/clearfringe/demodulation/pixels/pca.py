"""Textbook PCA demodulation, kept as a baseline: it leaves a ripple at twice the fringes' frequency."""

import numpy as np

from clearfringe.demodulation.fitting.steps import direction, from_zero
from clearfringe.demodulation.pixels.linear import solve_linear
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw
from clearfringe.demodulation.pixels.rails import Rails
from clearfringe.numerics.trig import wrap
from clearfringe.results import Bench, Flag


def textbook_pca(frames: np.ndarray, flags: np.ndarray, law: NoiseLaw) -> tuple[Bench, Maps]:
    """The two leading components of the frames less their temporal mean, scaled alike, as cosine and sine."""
    count = len(frames)
    gram = np.zeros((count, count))
    for y in range(frames.shape[1]):
        row = frames[:, y, (flags[y] == 0) & np.isfinite(frames[:, y]).all(axis=0)].astype(float)
        row -= row.mean(axis=0)
        gram += row @ row.T
    power, vectors = np.linalg.eigh(gram)
    places = (vectors[:, -2:] * np.sqrt(power[-2:])) @ [1j, 1]
    places = places if direction(np.angle(places)) > 0 else places.conj()
    # Least squares on these places yields exactly the components, turned so that the first step is 0.
    places /= np.sqrt(np.mean(abs(places) ** 2))
    ideal = Bench.ideal(from_zero(wrap(np.angle(places))))
    bench = Bench(**vars(ideal) | {"contrasts": abs(places)})
    maps = solve_linear(frames, bench, law, Rails())
    flags[(flags == 0) & ~np.isfinite(maps.modulation)] = Flag.MISSING
    return bench, maps
