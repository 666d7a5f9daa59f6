"""Each term of the denoised error budget has the size and the reach that it claims."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from optics import rms
from scipy import ndimage

from clearfringe.denoising import Kind, denoise_phasor, load_model
from clearfringe.denoising.defects import noise_removed
from clearfringe.denoising.errors import SLOW_PX, streaks_left
from clearfringe.numerics.trig import wrap
from clearfringe.results import Budget, ErrorTerm, Phasor, Sign, Source, View

SHAPE, SIGMA = (384, 384), 0.1
Y, X = np.indices(SHAPE)
FORM = 0.3 * X + np.sin(X / 90) * np.cos(Y / 70)


def texture(width, seed=9):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(SHAPE), width, mode="wrap")
    return values / values.std()


def noisy(relief, seed=0, more=()):
    values = np.exp(1j * (FORM + relief)) + SIGMA * np.random.default_rng(seed).standard_normal((*SHAPE, 2)) @ [1, 1j]
    wrapped, modulation = np.float32(np.angle(values)), np.float32(abs(values))
    budget = Budget.of(ErrorTerm(Source.NOISE, SIGMA / modulation), *more)
    flags = np.zeros(SHAPE, np.uint16)
    return Phasor(wrapped, modulation, np.ones_like(wrapped), flags, budget, Sign.DECLARED, View.whole(SHAPE))


def denoised(relief, seed=0):
    """The budget, and the true error."""
    clean = denoise_phasor(noisy(relief, seed), load_model(Kind.PHASOR))
    return clean.budget, wrap(clean.wrapped - FORM - relief)


def in_a_mean(budget, width):
    """What the budget predicts for a Gaussian mean, whose own autocorrelation has twice its variance."""
    own = [max(term.correlation_px**2, 1 / (2 * np.pi)) for term in budget]
    return np.sqrt(sum(np.mean(term.size) ** 2 * c / (c + 2 * width**2) for term, c in zip(budget, own, strict=True)))


def test_on_a_smooth_surface_slow_noise_is_the_error():
    budget, error = denoised(0)
    assert rms(error) == pytest.approx(rms(budget.size_of(Source.SLOW_NOISE)), rel=0.3)
    lag = int(SLOW_PX)
    assert np.mean(error[lag:] * error[:-lag]) / np.mean(error**2) == pytest.approx(np.exp(-0.5), abs=0.15)
    assert all(np.median(budget.size_of(source)) < 0.2 * rms(error) for source in (Source.LOST_RELIEF, Source.NOISE))


def test_repeats_share_what_was_smoothed_away_and_not_the_noise():
    (budget, first), (_, second) = (denoised(0.2 * SIGMA * texture(1.3), seed) for seed in (0, 1))
    shared = sum(np.mean(term.size**2) for term in budget if term.shared)
    assert 0.4 * shared < np.mean(first * second) < 1.2 * shared
    assert np.mean(denoised(0, 0)[1] * denoised(0, 1)[1]) < 0.3 * np.mean(budget.size_of(Source.SLOW_NOISE) ** 2)


def test_where_pixels_keep_their_own_noise_it_is_all_there_is():
    budget, error = denoised(5 * SIGMA * texture(0.1))
    assert rms(budget.size_of(Source.NOISE)) == pytest.approx(rms(error), rel=0.1)
    assert rms(budget.size_of(Source.SLOW_NOISE)) < 0.01 * SIGMA


def test_roughness_that_the_network_overlooks_is_found_as_lost_relief():
    class Blur:
        """Keeps only the pilot, and claims no error."""

        stride, sigma_scale, knows_streaks, version = 1, 1.0, False, "blur"

        def __call__(self, planes):
            return 0 * planes[:3] - np.float32([0, 0, 9])[:, None, None]

    roughness = 0.15 * SIGMA * texture(SLOW_PX / 7)
    clean = denoise_phasor(noisy(roughness), Blur())
    assert rms(clean.budget.size_of(Source.LOST_RELIEF)) == pytest.approx(rms(roughness), rel=0.25)


@pytest.mark.parametrize(
    "relief", [0, 0.3 * SIGMA * texture(1.5), 1.0 * (texture(20) > 0)], ids=["smooth", "rough", "cliffs"]
)
def test_the_budget_predicts_the_error_of_a_mean_of_any_width(relief):
    budget, error = denoised(relief)
    for width in (2, 6, 18):
        assert 0.55 < rms(ndimage.gaussian_filter(error, width)[20:-20, 20:-20]) / in_a_mean(budget, width) < 1.25


def test_other_terms_pass_through_and_misfit_counts_once():
    steps, misfit = (
        ErrorTerm(Source.STEPS, 0.01, np.inf),
        ErrorTerm(Source.MISFIT, np.full(SHAPE, SIGMA, np.float32), 8),
    )
    budget = denoise_phasor(noisy(0, more=(steps, misfit)), load_model(Kind.PHASOR)).budget
    assert budget.terms[-2] is steps and budget.terms[-1] is misfit
    assert rms(budget.size_of(Source.SLOW_NOISE)) == pytest.approx(
        rms(denoised(0)[0].size_of(Source.SLOW_NOISE)), rel=0.05
    )


def test_streaks_stay_no_stronger_than_is_claimed(rng):
    for share in (0.05, 0.5):
        streaks = SIGMA * np.sqrt(share) * rng.standard_normal((SHAPE[0], 1))
        raw = noisy(streaks)
        clean = denoise_phasor(replace(raw, budget=raw.budget.scaled(np.sqrt(1 + share))), load_model(Kind.PHASOR))
        assert rms(wrap(clean.wrapped - FORM)) < np.hypot(SIGMA * streaks_left(share), rms(clean.sigma))
    assert streaks_left(1) == 1 and streaks_left(0.001) < 0.05 * np.sqrt(0.001)


@pytest.mark.parametrize("width", [2, 5, 9])
def test_the_share_of_noise_that_a_blur_removes(width):
    def blurred(values, width):
        return cv2.GaussianBlur(values, (0, 0), width)

    spike = np.zeros((151, 151))
    spike[75, 75] = 1
    window = blurred(spike, width)
    expected = np.sum((window - blurred(window, SLOW_PX / np.sqrt(2))) ** 2) / np.sum(window**2)
    assert noise_removed(4 * np.pi * width**2) == pytest.approx(expected, rel=0.02)
