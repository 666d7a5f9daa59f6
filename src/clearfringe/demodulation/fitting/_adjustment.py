"""The kernels of the adjustment, in the symbols of its docstring. The last axis runs over M pixels or T triplets.

`columns` holds one plane (N, M) for each term, and last the residual. A shared term's plane is one column of C. Any
other's is N columns, each of which touches one frame, so C is never written out in full. `starts` are each plane's
first column, and the end.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels._waveform import fill
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import cos_sin

FIELDS = ("steps", "tilts", "gains", "offsets", "contrasts", "harmonics")
_STEPS, _TILTS, _GAINS, _OFFSETS, _CONTRASTS, _HARMONICS = range(len(FIELDS))
NO_DIAGONAL = 0.0, 0.0, 0.0
_RIDGE = 1 + 1e-9  # keeps a singular matrix's inverse huge but finite
_STENCIL = 1.0, -2.0, 1.0
_STRETCH = 512  # values of each row that stay in the nearest cache


@kernel
def derivatives(
    codes: np.ndarray,
    angle: np.ndarray,
    polynomials: np.ndarray,
    lighting: np.ndarray,
    pixels: np.ndarray,
    position: np.ndarray,
    levels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """J (3, N, M) and `columns`. `lighting` (3, N) holds the frames' gains, offsets and contrasts."""
    count, size = levels.shape
    local, columns = np.empty((3, count, size)), np.empty((len(codes) + 1, count, size))
    value, slope, background, modulation = np.empty(size, f32), np.empty(size, f32), pixels[0], pixels[1]
    for n in range(count):
        gain, offset, contrast, turn = lighting[0, n], lighting[1, n], lighting[2, n], angle[n]
        depth = gain * contrast
        fill(turn, polynomials, value, slope)
        for m in range(size):
            local[0, n, m], local[1, n, m], local[2, n, m] = gain, depth * value[m], depth * slope[m]
        for m in range(size):
            columns[-1, n, m] = levels[n, m] - offset - gain * (background[m] + contrast * modulation[m] * value[m])
        for k in range(len(codes)):
            field, second, order, column = codes[k, 0], codes[k, 1], f32(codes[k, 2]), columns[k, n]
            if field == _HARMONICS:
                for m in range(size):
                    cosine, sine = cos_sin(order * turn[m])
                    column[m] = depth * modulation[m] * (sine if second else cosine)
            elif field == _GAINS:
                for m in range(size):
                    column[m] = background[m] + contrast * modulation[m] * value[m]
            elif field in (_OFFSETS, _CONTRASTS):
                for m in range(size):
                    column[m] = 1.0 if field == _OFFSETS else gain * modulation[m] * value[m]
            else:
                for m in range(size):
                    column[m] = depth * modulation[m] * slope[m] * (position[second, m] if field == _TILTS else 1.0)
    return local, columns


@subroutine
def _inverse_root(aa: float, ab: float, ac: float, bb: float, bc: float, cc: float) -> tuple[float, ...]:
    """From a symmetric matrix's upper triangle, that of the upper triangular U with U Uᵀ its inverse."""
    a = 1 / np.sqrt(aa * _RIDGE + 1e-30)
    b, c = ab * a, ac * a
    d = 1 / np.sqrt(abs(bb * _RIDGE - b * b) + 1e-30)
    e = (bc - b * c) * d
    f = 1 / np.sqrt(abs(cc * _RIDGE - c * c - e * e) + 1e-30)
    return a, -a * b * d, a * (b * d * e - c) * f, d, -d * e * f, f


@kernel
def inverse_roots(matrices: np.ndarray, diagonal: tuple[float, float, float]) -> np.ndarray:
    """For symmetric matrices (3, 3, M) plus a `diagonal`, the upper triangular U with U Uᵀ their inverse."""
    roots, (x, y, z) = np.zeros(matrices.shape), diagonal
    aa, ab, ac, bb, bc, cc = (
        matrices[0, 0],
        matrices[0, 1],
        matrices[0, 2],
        matrices[1, 1],
        matrices[1, 2],
        matrices[2, 2],
    )
    for m in range(len(aa)):
        found = _inverse_root(aa[m] + x, ab[m], ac[m], bb[m] + y, bc[m], cc[m] + z)
        roots[0, 0, m], roots[0, 1, m], roots[0, 2, m], roots[1, 1, m], roots[1, 2, m], roots[2, 2, m] = found
    return roots


def times(matrices: np.ndarray, vectors: np.ndarray, transposed: bool = False) -> np.ndarray:
    """Each point's matrix (I, J, M), or its transpose, times its vectors (P, J, M): (P, I, M)."""
    return _times(matrices, vectors, transposed)


@kernel
def _times(matrices: np.ndarray, vectors: np.ndarray, transposed: bool) -> np.ndarray:
    count, inner, size = vectors.shape
    products = np.zeros((count, matrices.shape[int(transposed)], size))
    for p in range(count):
        for i in range(products.shape[1]):
            for j in range(inner):
                total, entry, vector = products[p, i], matrices[j, i] if transposed else matrices[i, j], vectors[p, j]
                for m in range(size):
                    total[m] += entry[m] * vector[m]
    return products


@kernel
def orthonormalised(local: np.ndarray, roots: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q = J U, in the memory of J, and the energy of each pixel's residual (N, M) outside Q."""
    _, count, size = local.shape
    energy = np.zeros(size)
    for m in range(size):
        u = v = w = 0.0
        for n in range(count):
            a, b, c = local[0, n, m], local[1, n, m], local[2, n, m]
            c = a * roots[0, 2, m] + b * roots[1, 2, m] + c * roots[2, 2, m]
            a, b = a * roots[0, 0, m], a * roots[0, 1, m] + b * roots[1, 1, m]
            local[0, n, m], local[1, n, m], local[2, n, m] = a, b, c
            u, v, w = u + a * residual[n, m], v + b * residual[n, m], w + c * residual[n, m]
        for n in range(count):
            energy[m] += (residual[n, m] - u * local[0, n, m] - v * local[1, n, m] - w * local[2, n, m]) ** 2
    return local, energy


@kernel
def project(basis: np.ndarray, columns: np.ndarray, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Weigh the columns in place. Returns Qᵀ C for each pixel: (P + 1, 3, M)."""
    loads = np.zeros((starts[-1], 3, basis.shape[2]))
    for k in range(len(columns)):
        for n in range(len(weights)):
            column, weight = columns[k, n], weights[n]
            for m in range(len(column)):
                column[m] *= weight[m]
            for i in range(3):
                total, entry = loads[min(starts[k] + n, starts[k + 1] - 1), i], basis[i, n]
                for m in range(len(column)):
                    total[m] += entry[m] * column[m]
    return loads


@kernel
def gram(parts: np.ndarray) -> np.ndarray:
    """The product of each of P arrays with each: (P, P). BLAS takes twice as long, to repack so few long rows."""
    count, rows = len(parts), parts.reshape(len(parts), -1)
    products, last = np.zeros((count + 1, count + 3)), count - 1
    for start in range(0, rows.shape[1], _STRETCH):
        for i in range(0, count, 2):  # two rows by four at a time, so that each value that is loaded serves several
            a, b = rows[i, start : start + _STRETCH], rows[min(i + 1, last), start:]
            for j in range(i, count, 4):
                p, q = rows[j, start:], rows[min(j + 1, last), start:]
                r, s = rows[min(j + 2, last), start:], rows[min(j + 3, last), start:]
                ap = aq = ar = as_ = bp = bq = br = bs = 0.0
                for m in range(len(a)):
                    ap, aq, ar, as_ = ap + a[m] * p[m], aq + a[m] * q[m], ar + a[m] * r[m], as_ + a[m] * s[m]
                    bp, bq, br, bs = bp + b[m] * p[m], bq + b[m] * q[m], br + b[m] * r[m], bs + b[m] * s[m]
                for k in range(4):
                    products[i, j + k] += (ap, aq, ar, as_)[k]
                    products[i + 1, j + k] += (bp, bq, br, bs)[k]
    for i in range(count):
        for j in range(i):
            products[i, j] = products[j, i]
    return products[:count, :count]


@kernel
def add_by_frame(products: np.ndarray, starts: np.ndarray, normal: np.ndarray) -> None:
    """Add Cᵀ C to `normal`, from the products (N, K + 1, K + 1) of each frame's planes."""
    for n in range(len(products)):
        for j in range(products.shape[1]):
            for k in range(products.shape[1]):
                row, column = min(starts[j] + n, starts[j + 1] - 1), min(starts[k] + n, starts[k + 1] - 1)
                normal[row, column] += products[n, j, k]


@kernel
def links(pixels: np.ndarray, roots: np.ndarray, least_brightness: float) -> tuple[np.ndarray, np.ndarray]:
    """K = G U (3, 9, T), and l (3, T): the second differences of log brightness, log contrast and phase."""
    count = pixels.shape[1] // 3
    reach, values = np.empty((3, 9, count)), np.empty((3, count))
    for t in range(count):
        brightening = deepening = 1.0
        bend = 0.0
        for place in range(3):
            m, tap = place * count + t, _STENCIL[place]
            modulation = pixels[1, m]
            brightness = max(pixels[0, m], least_brightness * modulation)
            brightening *= 1 / brightness**2 if place == 1 else brightness
            deepening *= 1 / modulation**2 if place == 1 else modulation
            bend += tap * pixels[2, m]
            for j in range(3):
                first = reach[0, 3 * j + place, t] = tap / brightness * roots[0, j, m]
                reach[1, 3 * j + place, t] = tap / modulation * roots[1, j, m] - first
                reach[2, 3 * j + place, t] = tap / modulation * roots[2, j, m]
        values[0, t], values[1, t] = np.log(brightening), np.log(deepening / brightening)
        values[2, t] = bend - 2 * np.pi * np.rint(bend / (2 * np.pi))
    return reach, values


@kernel
def surprise(values: np.ndarray, roots: np.ndarray, tails: float) -> tuple[np.ndarray, np.ndarray]:
    """Each triplet's Student weight, and for each link the power of `U Uᵀ l` over what that covariance expects."""
    trust, pulls, expected = np.empty(values.shape[1]), np.zeros(3), np.zeros(3)
    for t in range(len(trust)):
        a, b, c = roots[0, 0, t], roots[0, 1, t], roots[0, 2, t]
        d, e, f = roots[1, 1, t], roots[1, 2, t], roots[2, 2, t]
        x, y, z = values[0, t], values[1, t], values[2, t]
        u, v, w = a * x, b * x + d * y, c * x + e * y + f * z
        trust[t] = (tails + 3) / (tails + u * u + v * v + w * w)
        pull, power = (a * u + b * v + c * w, d * v + e * w, f * w), (a * a + b * b + c * c, d * d + e * e, f * f)
        for k in range(3):
            pulls[k] += trust[t] * pull[k] ** 2
            expected[k] += power[k]
    for k in range(3):
        pulls[k] /= expected[k]
    return trust, pulls


@kernel
def move_pixels(pixels: np.ndarray, moves: np.ndarray) -> None:
    """By these changes of background, modulation and arc, but by no more than half the modulation.

    The linearisation holds no further.
    """
    for m in range(pixels.shape[1]):
        modulation = pixels[1, m]
        share = 1 / max(1.0, 2 * max(abs(moves[0, m]), abs(moves[1, m]), abs(moves[2, m])) / modulation)
        pixels[0, m] += share * moves[0, m]
        pixels[1, m] = max(modulation + share * moves[1, m], 1e-3)
        pixels[2, m] += share * moves[2, m] / modulation


@kernel
def best_change(
    normal: np.ndarray, gradient: np.ndarray, free: np.ndarray, fixed: np.ndarray
) -> tuple[np.ndarray, float]:
    """The x that most raises `2 x·gradient - x·normal·x` and equals `fixed` where not `free`, and that gain."""
    size, count = len(free), 0
    change, chosen = np.zeros(size), np.empty(size, np.int64)
    for i in range(size):
        chosen[count], change[i] = i, 0.0 if free[i] else fixed[i]
        count += free[i]
    system = np.empty((count, count + 1))
    for i in range(count):
        for j in range(count):
            system[i, j] = normal[chosen[i], chosen[j]]
        system[i, count] = gradient[chosen[i]] - _dot(normal[chosen[i]], change)
    for i in range(count):  # Gauss's elimination, which for a positive matrix needs no pivots and only one triangle
        for j in range(i + 1, count):
            factor, source, target = system[i, j] / system[i, i], system[i, j:], system[j, j:]
            for k in range(len(target)):
                target[k] -= factor * source[k]
    solution = np.zeros(count)
    for i in range(count - 1, -1, -1):
        solution[i] = (system[i, count] - _dot(solution[i + 1 :], system[i, i + 1 :])) / system[i, i]
        change[chosen[i]] = solution[i]
    gain = 0.0
    for i in range(size):
        gain += change[i] * (2 * gradient[i] - _dot(normal[i], change))
    return change, gain


@subroutine
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
