"""A part that moves between exposures, and one that is overexposed, give no confident wrong answer."""

from dataclasses import replace

import numpy as np
import pytest
from optics import SHAPE, Y, equal, error, part, record

import clearfringe as cf
from clearfringe.geometry.projection import shadow_rim
from clearfringe.results import Source


@pytest.mark.parametrize("moved", [0, 0.03, 0.09])
def test_a_movement_that_noise_hides_in_each_pixel_is_in_sigma(moved):
    tone = np.where(Y < 80, 1, 0.1)
    light = np.concatenate([part(0, tone).light(equal(4)), part(moved, 8 * tone).light(equal(4))])
    result = cf.measure(record(light, 1), steps="equal", exposures=2, denoise=False)
    assert np.max(result.phasor.budget.size_of(Source.MOVEMENT)) == pytest.approx(moved, abs=0.01)
    assert np.mean(abs(error(result.wrapped, part())) < 3 * result.sigma) > 0.99


def test_a_shadows_rim_that_alone_escapes_glare_is_dropped():
    phasor = cf.demodulate(record(part().light(equal(4))), steps="equal")
    modulation, flags = np.full(SHAPE, 90, np.float32), np.full_like(phasor.flags, cf.Flag.SATURATED)
    modulation[:, 50:55], flags[:, 50:55] = [130, 5, 5, 5, 130], 0  # clipping leaves glare less than the rim has
    assert shadow_rim(replace(phasor, modulation=modulation, flags=flags))[:, 50:55].all()


@pytest.mark.parametrize("count", [3, 4])
def test_a_long_exposure_gives_the_dark_face_though_the_bright_one_is_mostly_clipped(count):
    tone, deep = np.where(Y < 80, 1, 0.03), replace(part(), modulation=0.9 * part().background)
    light = np.concatenate([gain * tone * deep.light(equal(count)) for gain in (1, 8)])
    result = cf.measure(record(light, 1), steps="equal", exposures=2, denoise=False)
    assert cf.Cause.EXPOSURE_LEFT_OUT not in {finding.cause for finding in result.findings}
    assert result.valid[85:].all() and np.median(result.sigma[85:]) < 0.06
    assert np.mean(abs(error(result.wrapped, part())) < 3 * result.sigma) > 0.98
