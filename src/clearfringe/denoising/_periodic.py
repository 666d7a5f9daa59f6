"""The loops of `periodic`. Block (row, column) starts at the pixel HOP · (row - 1, column - 1)."""

import numpy as np

from clearfringe.numerics.kernels import kernel, subroutine

BLOCK, HOP = 64, 32  # pixels
_SIGNIFICANT = 12.0  # times the noise's power, which chance gives one frequency in 160,000
_RING = 3  # frequencies from a peak to the ring that it must stand above
_SHRINK = 1.5  # times the noise's power comes off a peak, since picking peaks picks lucky noise


@subroutine
def _within(block: int, size: int) -> tuple[int, int, int]:
    """Along one axis: where a block starts, and the part of it that lies on the map."""
    start = HOP * (block - 1)
    return start, max(-start, 0), min(size - start, BLOCK)


@kernel
def cut_blocks(values: np.ndarray, row: int, columns: int, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks of a row hold more than zeros, and those times the window."""
    occupied, blocks, count = np.empty(columns, np.int64), np.empty((columns, BLOCK, BLOCK), np.float32), 0
    top, first_row, last_row = _within(row, len(values))
    for column in range(columns):
        (left, first, last), any_value = _within(column, values.shape[1]), False
        occupied[count], blocks[count] = column, 0
        for y in range(first_row, last_row):
            source, taper, target = (
                values[top + y, left + first : left + last],
                window[y, first:],
                blocks[count, y, first:],
            )
            for x in range(len(source)):
                target[x] = taper[x] * source[x]
                any_value |= source[x] != 0
        count += any_value
    return occupied[:count], blocks[:count]


@kernel
def add_blocks(blocks: np.ndarray, row: int, columns: np.ndarray, window: np.ndarray, total: np.ndarray) -> None:
    """Add each block, times the window, at its place."""
    top, first_row, last_row = _within(row, len(total))
    for n in range(len(blocks)):
        left, first, last = _within(columns[n], total.shape[1])
        for y in range(first_row, last_row):
            source, taper, target = blocks[n, y, first:last], window[y, first:], total[top + y, left + first :]
            for x in range(len(source)):
                target[x] += taper[x] * source[x]


@subroutine
def _slope_power(spectrum: np.ndarray, v: int, u: int) -> float:
    """Power times frequency squared, which is flat for an edge, anywhere in the plane of a half spectrum."""
    v, u = (v + HOP) % BLOCK - HOP, (u + HOP) % BLOCK - HOP
    value = spectrum[v, u] if u >= 0 else spectrum[-v, -u]
    return (value.real**2 + value.imag**2) * (u * u + v * v)


@subroutine
def _is_isolated(spectrum: np.ndarray, v: int, u: int, isolation: float) -> bool:
    bar = _slope_power(spectrum, v, u) / isolation
    for along in range(-_RING, _RING):
        for dv, du in ((-_RING, along), (along, _RING), (_RING, -along), (-along, -_RING)):
            if _slope_power(spectrum, v + dv, u + du) >= bar:
                return False
    return True


@subroutine
def _mark_significant(spectrum: np.ndarray, noise: np.ndarray, bar: np.float32, marks: np.ndarray) -> None:
    for n in range(len(marks)):
        marks[n] = spectrum[n].real * spectrum[n].real + spectrum[n].imag * spectrum[n].imag > bar * noise[n]


@kernel
def keep_peaks(
    spectra: np.ndarray, noise: np.ndarray, variances: np.ndarray, isolation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which spectra have peaks, and those spectra with nothing but their peaks, shrunk by the noise."""
    peaks, found = np.empty_like(spectra), np.empty(len(spectra), np.int64)
    significant, count = np.empty(noise.shape, np.bool_), 0
    for block in range(len(spectra)):
        spectrum, variance, any_peak = spectra[block], variances[block], False
        _mark_significant(spectrum.ravel(), noise.ravel(), np.float32(_SIGNIFICANT * variance), significant.ravel())
        for v in range(BLOCK):
            for u in range(HOP + 1):
                if not significant[v, u]:
                    continue
                if max(min(v, BLOCK - v), u) <= _RING or not _is_isolated(spectrum, v, u, isolation):
                    continue
                if not any_peak:
                    peaks[count], found[count], any_peak = 0, block, True
                    count += 1
                for near_v in ((v - 1) % BLOCK, v, (v + 1) % BLOCK):
                    for near_u in range(max(u - 1, 0), min(u + 1, HOP) + 1):
                        value = spectrum[near_v, near_u]
                        share = 1 - _SHRINK * variance * noise[near_v, near_u] / (value.real**2 + value.imag**2 + 1e-30)
                        peaks[count - 1, near_v, near_u] = max(share, 0.0) * value
    return found[:count], peaks[:count]
