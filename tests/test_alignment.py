"""A golden check follows a part that lies elsewhere, and still sees its defects."""

import numpy as np
import pytest

import clearfringe as cf
from clearfringe.analysis.tolerances.checks import Flatness, Golden, GoldenPart, Step
from clearfringe.geometry.stereo import Calibrated
from clearfringe.results import Budget, ErrorTerm, Finding, Source, View

ROWS, COLUMNS = np.indices((100, 120), np.float32)
X, Y = 0.5 * (COLUMNS - 59.5), 0.5 * (49.5 - ROWS)


def hill(place, at, width, height):
    return height * np.exp(-(abs(place - at) ** 2) / (2 * width**2))


def block(place, at, half_width, half_length, height):
    """With edges as a lens softens them."""
    inside = (half_width - abs((place - at).real), half_length - abs((place - at).imag))
    return height * np.prod([0.5 + 0.5 * np.tanh(depth / 0.4) for depth in inside], axis=0)


SHAPES = {
    "bosses": lambda place: hill(place, -7, 4, 3) + hill(place, 6 + 5j, 3, 2),
    "round": lambda place: hill(place, 0, 5, 3),
    "gauge": lambda place: block(place, 0, 11, 6, 3) + block(place, 5, 3, 3, 1),
    "ridge": lambda place: hill(place.imag, 0, 3, 2),
    "flat": lambda place: 0 * place.real,
}


def lying(shape, turn_deg=0, shift_mm=0, dent_mm=0, seed=1):
    place = (X + 1j * Y - shift_mm) * np.exp(-1j * np.radians(turn_deg))
    z = SHAPES[shape](place) - hill(place, -11 + 10j * (shape != "ridge"), 1.5, dent_mm)
    z = np.float32(np.random.default_rng(seed).normal(z, 0.005))
    return cf.Surface(
        X, Y, z, np.zeros(X.shape, np.uint16), Budget.of(ErrorTerm(Source.NOISE, 0.005)), z, View.whole(X.shape)
    )


RULES = {"fit": "plane", "filter_mm": 0, "outliers_percent": 0, "limit_mm": 0.15}


def judged(part, golden, align="rigid", region_px=(30, 22, 60, 56)):
    return Golden(golden=GoldenPart(golden), region_px=region_px, align=align, **RULES).judge(part)[0]


@pytest.mark.parametrize(("shape", "turn_deg"), [("bosses", 4), ("gauge", 130)])
def test_the_move_is_found_and_a_good_part_passes(shape, turn_deg):
    part, golden = lying(shape, turn_deg, 2 - 1.3j), lying(shape, seed=0)
    outcome = judged(part, golden)
    assert outcome.verdict == "pass" and judged(part, golden, "none").verdict == "fail"
    np.testing.assert_allclose([*outcome.shift_mm, *outcome.turn_deg], [2, -1.3, 0, 0, 0, turn_deg], atol=0.1)


@pytest.mark.parametrize("shape", ["round", "ridge", "flat"])
def test_a_move_that_the_shape_leaves_free_hides_no_dent(shape):
    outcome = judged(lying(shape, 5, 1 + 1j, dent_mm=0.4), lying(shape, seed=0))
    assert outcome.verdict == "fail" and outcome.value == pytest.approx(0.4, abs=0.06)


def test_another_part_is_inconclusive_and_the_views_rim_is_no_gap():
    outcome = judged(lying("flat"), lying("bosses", seed=0))
    assert (outcome.verdict, outcome.cause) == ("inconclusive", cf.Cause.POORLY_ALIGNED)
    assert judged(lying("round", 20, 3), lying("round", seed=0), region_px="all").verdict == "pass"


def test_a_rigs_own_error_counts_as_far_as_a_check_can_feel_it():
    def scanned(shape, seed):
        surface = lying(shape, seed=seed)
        own = Calibrated(0.1, (490, 510)).budget(500 - surface.z_mm, 120)
        return cf.Surface(**vars(surface) | {"budget": surface.budget + own}).noting(Finding(cf.Cause.PARTNER_STANDS))

    assert Flatness(region_px=(50, 40, 12, 12), **RULES).judge(scanned("flat", 1))[0].verdict == "pass"
    assert Flatness(region_px="all", **RULES).judge(scanned("flat", 1))[0].verdict == "inconclusive"
    assert judged(scanned("gauge", 1), scanned("gauge", 0), "none").verdict == "pass"
    step = Step(region_px=(44, 46, 8, 8), base_px=(20, 46, 8, 8), nominal_mm=3, **RULES | {"fit": "level"})
    assert 0.1 < step.judge(scanned("gauge", 1))[0].uncertainty < 0.45
