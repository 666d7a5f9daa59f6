"""The kernels of the Gauss-Newton solver.

Pixels are solved a block at a time. Each of their quantities is one lane of a flat array, at a constant offset, which
is what lets the compiler vectorise loops that read and write so many.
"""

import numpy as np
from numpy import float32 as f32

from clearfringe.demodulation.pixels._linear import Limits, is_clipped, mark_lit
from clearfringe.demodulation.pixels._waveform import fill
from clearfringe.demodulation.pixels.maps import Maps, NoiseLaw, variance
from clearfringe.numerics.kernels import kernel, subroutine
from clearfringe.numerics.trig import arctan2, principal

_BLOCK = 128
_SHAKY = 100.0  # variance of the phasor over a sample's, past which further rounds would only run away

# A pixel's lanes. The first five are in the order of `Maps`.
_BACKGROUND, _MODULATION, _PHASE, _NOISE, _MISFIT = range(0, 5 * _BLOCK, _BLOCK)
_Y, _X, _PACE, _ANGLE = range(5 * _BLOCK, 9 * _BLOCK, _BLOCK)
_BORROWED, _CREDIT, _CONTRAST, _CONTRAST_CREDIT = range(9 * _BLOCK, 13 * _BLOCK, _BLOCK)  # the prior
_MATRIX = 13 * _BLOCK  # six lanes: the upper triangle of the normal matrix, and then of its inverse
_GRADIENT = 19 * _BLOCK  # three lanes, and then the solution
_PIXEL_LANES = 22 * _BLOCK
# A sample's lanes. The profile's value and slope make way for the expected level and its leverage.
_LEVEL, _WEIGHT, _VALUE, _SLOPE, _SAMPLE_LANES = range(0, 5 * _BLOCK, _BLOCK)


@kernel
def solve_samples(
    levels: np.ndarray,
    used: np.ndarray,
    position: np.ndarray,
    prior: np.ndarray,
    terms: np.ndarray,
    rounds: np.ndarray,
    law: NoiseLaw,
    maps: Maps,
    expected: np.ndarray,
    leverage: np.ndarray,
    covariance: np.ndarray,
) -> None:
    count, pixels = levels.shape
    lanes, samples = np.empty(_PIXEL_LANES, np.float32), np.zeros((count, _SAMPLE_LANES), np.float32)
    for start in range(0, pixels, _BLOCK):
        stop = min(start + _BLOCK, pixels)
        lanes.fill(0)
        for axis, lane in enumerate((_Y, _X)):
            _copy(position[axis, start:stop], lanes[lane:])
        for k in range(len(prior)):
            _copy(prior[k, start:stop], lanes[_BORROWED + k * _BLOCK :])
        for n in range(count):
            row, kept, sample = levels[n, start:stop], used[n, start:stop], samples[n]
            for i in range(len(row)):
                sample[_LEVEL + i], sample[_WEIGHT + i] = row[i] if kept[i] else f32(0), kept[i]
        _solve_block(lanes, samples, terms, rounds, law)
        size = stop - start
        for k in range(len(maps)):
            _copy(lanes[k * _BLOCK :][:size], maps[k][start:])
        for k, entry in enumerate((0, 1, 3)):
            _copy(lanes[_MATRIX + entry * _BLOCK :][:size], covariance[k, start:])
        for n in range(count):
            _copy(samples[n, _VALUE : _VALUE + size], expected[n, start:])
            _copy(samples[n, _SLOPE : _SLOPE + size], leverage[n, start:])


@kernel
def refine_rows(
    top: int,
    bottom: int,
    frames: np.ndarray,
    terms: np.ndarray,
    rounds: np.ndarray,
    law: NoiseLaw,
    least_signal: f32,
    limits: Limits,
    maps: Maps,
) -> None:
    count, height, width = frames.shape
    lanes, samples = np.zeros(_PIXEL_LANES, np.float32), np.ones((count, _SAMPLE_LANES), np.float32)
    railed, lit = np.empty(_BLOCK, np.int32), np.empty(width, np.uint8)
    for y in range(top, bottom):
        start, stop = mark_lit(maps, y, law, least_signal, lit)
        while start < stop:
            size = min(_BLOCK, width - start)
            for k in range(3):
                _copy(maps[k][y, start:][:size], lanes[k * _BLOCK :])
            for i in range(_BLOCK):
                lanes[_Y + i], lanes[_X + i] = f32(2 * y / (height - 1) - 1), f32(start + i) * f32(2 / (width - 1)) - 1
                railed[i] = 0
            for n in range(count):
                row, sample = frames[n, y, start:][:size], samples[n]
                for i in range(size):
                    level = sample[_LEVEL + i] = f32(row[i])
                    railed[i] |= np.int32((level <= limits.floor) | (level >= limits.ceiling))
            _solve_block(lanes, samples, terms, rounds, law)
            for i in range(_BLOCK):
                clipped = is_clipped(lanes[_BACKGROUND + i], lanes[_MODULATION + i], lanes[_NOISE + i], limits)
                lanes[_MISFIT + i] = f32(np.inf) if clipped & (railed[i] > 0) else lanes[_MISFIT + i]
            for k in range(len(maps)):
                _copy(lanes[k * _BLOCK :][:size], maps[k][y, start:])
            start = _next_lit(lit, start + size)


@subroutine
def _next_lit(lit: np.ndarray, start: int) -> int:
    for x in range(start, len(lit)):
        if lit[np.uint64(x)]:
            return x
    return len(lit)


@subroutine
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@subroutine
def _solve_block(lanes: np.ndarray, samples: np.ndarray, terms: np.ndarray, rounds: np.ndarray, law: NoiseLaw) -> None:
    """From the start in the lanes, one round for each profile in `rounds`."""
    for i in range(_BLOCK):
        lanes[_PACE + i] = 1
    for turn in range(len(rounds)):
        _start_from_prior(lanes, turn > 0)
        for n in range(len(samples)):
            _accumulate(lanes, samples[n], terms[n], rounds[turn])
        _invert(lanes)
        _advance(lanes)
    for i in range(_BLOCK):
        m = _matrix(lanes, i)
        lent = lanes[_CREDIT + i] * m[2] ** 2 + lanes[_CONTRAST_CREDIT + i] * (lanes[_CONTRAST + i] * m[2] - m[4]) ** 2
        lanes[_NOISE + i] = lent * variance(law, lanes[_BACKGROUND + i])
        lanes[_MISFIT + i] = 0
    for n in range(len(samples)):
        _propagate(lanes, samples[n], terms[n], law)
    for i in range(_BLOCK):
        lanes[_NOISE + i] = np.sqrt(lanes[_NOISE + i])
        lanes[_MISFIT + i] /= variance(law, lanes[_BACKGROUND + i])


@subroutine
def _start_from_prior(lanes: np.ndarray, has_phase: bool) -> None:
    """The normal equations of the prior alone. A contrast needs a phase, and till then the background starts it."""
    for i in range(_MATRIX, _PIXEL_LANES):
        lanes[i] = 0
    for i in range(_BLOCK):
        background, contrast, credit = lanes[_BACKGROUND + i], lanes[_CONTRAST + i], lanes[_CONTRAST_CREDIT + i]
        plain, tied = (lanes[_CREDIT + i], credit) if has_phase else (lanes[_CREDIT + i] + f32(credit > 0), f32(0))
        surplus = lanes[_MODULATION + i] - contrast * background
        lanes[_MATRIX + i] = plain + tied * contrast**2
        lanes[_MATRIX + _BLOCK + i], lanes[_MATRIX + 3 * _BLOCK + i] = -tied * contrast, tied
        lanes[_GRADIENT + i] = plain * (lanes[_BORROWED + i] - background) + tied * contrast * surplus
        lanes[_GRADIENT + _BLOCK + i] = -tied * surplus


@subroutine
def _accumulate(lanes: np.ndarray, sample: np.ndarray, terms: np.ndarray, profile: np.ndarray) -> None:
    """Add one frame to the normal equations. They are for a change, so that their rounding does not add up."""
    step, down, across, gain, depth, offset = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    for i in range(_BLOCK):
        lanes[_ANGLE + i] = lanes[_PHASE + i] + step + down * lanes[_Y + i] + across * lanes[_X + i]
    fill(lanes[_ANGLE : _ANGLE + _BLOCK], profile, sample[_VALUE:], sample[_SLOPE:])
    for i in range(_BLOCK):
        weight, fringe = sample[_WEIGHT + i], depth * lanes[_MODULATION + i] * sample[_VALUE + i]
        left = sample[_LEVEL + i] - (offset + gain * lanes[_BACKGROUND + i] + fringe)
        g, v, s = weight * gain, weight * depth * sample[_VALUE + i], weight * depth * sample[_SLOPE + i]
        products = g * g, g * v, g * s, v * v, v * s, s * s, g * left, v * left, s * left
        for k in range(9):
            lanes[_MATRIX + k * _BLOCK + i] += products[k]


@subroutine
def _three(lanes: np.ndarray, at: int) -> tuple[f32, f32, f32]:
    return lanes[at], lanes[at + _BLOCK], lanes[at + 2 * _BLOCK]


@subroutine
def _matrix(lanes: np.ndarray, i: int) -> tuple[f32, ...]:
    return _three(lanes, _MATRIX + i) + _three(lanes, _MATRIX + 3 * _BLOCK + i)


@subroutine
def _invert(lanes: np.ndarray) -> None:
    """Replace each matrix by its inverse, and each gradient by the solution."""
    for i in range(_BLOCK):
        # In double precision with a slight ridge, so that too few samples give a huge variance and no more.
        m, (u, v, w) = _matrix(lanes, i), _three(lanes, _GRADIENT + i)
        a, d, f = m[0] * 1.000002 + 1e-6, m[3] * 1.000002 + 1e-6, m[5] * 1.000002 + 1e-6
        b, c, e = np.float64(m[1]), np.float64(m[2]), np.float64(m[4])
        aa, ab, ac = d * f - e * e, c * e - b * f, b * e - c * d
        bb, bc, cc = a * f - c * c, b * c - a * e, a * d - b * b
        scale = 1 / (a * aa + b * ab + c * ac)
        found = aa, ab, ac, bb, bc, cc, aa * u + ab * v + ac * w, ab * u + bb * v + bc * w, ac * u + bc * v + cc * w
        for k in range(9):
            lanes[_MATRIX + k * _BLOCK + i] = scale * found[k]
        lanes[_GRADIENT + i] += lanes[_BACKGROUND + i]
        lanes[_GRADIENT + _BLOCK + i] += lanes[_MODULATION + i]


@subroutine
def _advance(lanes: np.ndarray) -> None:
    for i in range(_BLOCK):
        (background, along, across), m = _three(lanes, _GRADIENT + i), _matrix(lanes, i)
        length, turned = np.sqrt(along * along + across * across), principal(lanes[_PHASE + i] + arctan2(across, along))
        moving, before = lanes[_PACE + i] > 0, _three(lanes, _BACKGROUND + i)
        lanes[_BACKGROUND + i], lanes[_MODULATION + i], lanes[_PHASE + i] = (
            (background, length, turned) if moving else before
        )
        lanes[_PACE + i] = f32(moving & (m[3] + m[5] < _SHAKY))


@subroutine
def _propagate(lanes: np.ndarray, sample: np.ndarray, terms: np.ndarray, law: NoiseLaw) -> None:
    """One frame's expected levels and leverages, and its share of the misfit and of the noise across the phasor."""
    gain, depth, offset = terms[3], terms[4], terms[5]
    for i in range(_BLOCK):
        (a, b, c, d, e, f), (background, along, across) = _matrix(lanes, i), _three(lanes, _GRADIENT + i)
        v, s, weight = depth * sample[_VALUE + i], depth * sample[_SLOPE + i], sample[_WEIGHT + i]
        expected, pull = offset + gain * background + v * along + s * across, c * gain + e * v + f * s
        lanes[_NOISE + i] += weight * pull * pull * variance(law, expected)
        lanes[_MISFIT + i] += weight * (sample[_LEVEL + i] - expected) ** 2
        sample[_VALUE + i] = expected
        sample[_SLOPE + i] = gain * (a * gain + b * v + c * s) + v * (b * gain + d * v + e * s) + s * pull
