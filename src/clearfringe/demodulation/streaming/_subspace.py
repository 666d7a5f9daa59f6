"""The two passes of an update of the subspace."""

import numpy as np
from numpy import float32 as f32

from clearfringe.numerics.kernels import kernel

_STRETCH = 4096  # pixels that are summed in float32 before the sum goes on in float64


@kernel
def products(start: int, stop: int, frame: np.ndarray, flags: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """The upper triangle of the dot products among the three components and the frame less the mean."""
    gram = np.zeros((4, 4))
    for at in range(start, stop, _STRETCH):
        end = min(at + _STRETCH, stop)
        row, dropped, mean = frame[at:end], flags[at:end], planes[0, at:end]
        first, second, third = planes[1, at:end], planes[2, at:end], planes[3, at:end]
        aa = ab = ac = ad = bb = bc = bd = cc = cd = dd = f32(0)
        for x in range(len(row)):
            counts = f32(dropped[x] == 0)
            a, b, c, d = counts * first[x], counts * second[x], counts * third[x], counts * (f32(row[x]) - mean[x])
            aa, ab, ac, ad, bb = aa + a * a, ab + a * b, ac + a * c, ad + a * d, bb + b * b
            bc, bd, cc, cd, dd = bc + b * c, bd + b * d, cc + c * c, cd + c * d, dd + d * d
        totals, k = (aa, ab, ac, ad, bb, bc, bd, cc, cd, dd), 0
        for i in range(4):
            for j in range(i, 4):
                gram[i, j] += totals[k]
                k += 1
    return gram


@kernel
def rotate(start: int, stop: int, frame: np.ndarray, rotation: np.ndarray, share: f32, planes: np.ndarray) -> None:
    (aa, ab, ac), (ba, bb, bc), (ca, cb, cc), (da, db, dc) = rotation[0], rotation[1], rotation[2], rotation[3]
    row, mean = frame[start:stop], planes[0, start:stop]
    first, second, third = planes[1, start:stop], planes[2, start:stop], planes[3, start:stop]
    for x in range(len(row)):
        a, b, c, d = first[x], second[x], third[x], f32(row[x]) - mean[x]
        first[x] = a * aa + b * ba + c * ca + d * da
        second[x] = a * ab + b * bb + c * cb + d * db
        third[x] = a * ac + b * bc + c * cc + d * dc
        mean[x] += share * d
