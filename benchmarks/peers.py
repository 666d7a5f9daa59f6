"""The same jobs as a careful user of NumPy and scikit-image writes them. None denoises, checks or gives a sigma."""

import numpy as np
from captures import equal_steps
from skimage.restoration import unwrap_phase


def numpy_demodulation(frames):
    steps = equal_steps(len(frames))
    weights = np.float32([2 * np.cos(steps), -2 * np.sin(steps), np.ones_like(steps)]) / len(steps)
    real, imag, background = np.tensordot(weights, frames.astype(np.float32), 1)
    return np.arctan2(imag, real), np.hypot(real, imag), background


def svd_demodulation(frames):
    components = np.linalg.svd((frames - frames.mean(axis=0)).reshape(len(frames), -1).T, full_matrices=False)[0]
    return np.arctan2(components[:, 1], components[:, 0])


def peer_job(frames):
    return unwrap_phase(numpy_demodulation(frames)[0])


def numpy_ladder(frames, fringes):
    coarse, *finer = (numpy_demodulation(group)[0] for group in np.split(frames, len(fringes)))
    phase = coarse % (2 * np.pi)
    for wrapped, ratio in zip(finer, np.divide(fringes[1:], fringes[:-1]).tolist(), strict=True):
        phase = wrapped + 2 * np.pi * np.rint((ratio * phase - wrapped) / (2 * np.pi))
    return phase
