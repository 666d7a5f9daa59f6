"""On a faulty bench the result is right, and the fault is named, or the capture is refused."""

import re

import cv2
import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, error, least_squares, part, record, rms
from scipy import ndimage

import clearfringe as cf

SCENE = part()
THREE, FOUR, SIX = (SCENE.light(equal(count)) for count in (3, 4, 6))


def per_frame(*values):
    return np.array(values)[:, None, None]


TILTS = np.outer([0.3, -0.4, -0.1, 0.35, -0.25, 0.1], [0, 1])
FAULTS = {
    "gamma": (THREE**2.2, "not pure cosines"),
    "an S-shaped response": (0.5 + 0.45 * np.tanh(5 * (FOUR - 0.46)), "not pure cosines"),
    "overexposure": (1.6 * FOUR, r"\d+ % of samples are clipped at 255.*shorten the exposure"),
    "underexposure": (FOUR - 0.28, "clipped to black"),
    "flicker": (SCENE.light(equal(4), gains=[1, 0.88, 1.1, 0.95]), "Brightness varies by 22 %"),
    "room light": (SCENE.light(equal(6), offsets=[0, 0.1, 0.14, 0.02, 0, 0.05]), "Background light varies"),
    "fading": (SCENE.light(equal(6), contrasts=[1, 0.7, 1, 1, 0.8, 1]), "Contrast varies"),
    "vibration": (SCENE.light(equal(6), tilts=TILTS), "tilted"),
    "impulses": (np.where(np.random.default_rng(0).random(SIX.shape) < 0.001, 0.9, SIX), "outliers"),
    "a stale frame": (SIX[[0, 1, 1, 3, 4, 5]], "Frame 3 repeats frame 2"),
    "a missing frame": (SIX[[0, 1, 2, 4, 5]], "missing between frames 3 and 4"),
    "swapped frames": (SIX[[0, 1, 3, 2, 4, 5]], "Frames 3 and 4 are out of order"),
    "a black frame": (SIX * per_frame(1, 1, 0, 1, 1, 1), "Frame 3 is blank"),
    "a white frame": (np.where(per_frame(0, 0, 1, 0), 0.8 - 0.4 * (X > 90), FOUR), "Frame 3 is blank or unlike"),
    "a frame of something else": (
        np.where(per_frame(0, 0, 0, 0, 1, 0), SIX[:, ::-1], SIX),
        "Frame 5 is blank or unlike",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_corrected_and_named(fault):
    light, words = FAULTS[fault]
    frames = record(light, noise=1)
    result = cf.measure(frames, denoise=False)
    assert result.valid.mean() > 0.99
    assert rms(error(result.wrapped, SCENE)) < min(
        0.02, rms(error(least_squares(frames, equal(len(frames))), SCENE)) / 2
    )
    assert any(re.search(words, str(finding)) for finding in result.findings)


@pytest.mark.parametrize("count", [3, 4, 6, 12])
def test_a_clean_capture_gets_no_correction(count):
    result = cf.measure(record(SCENE.light(equal(count)), noise=6), denoise=False)
    np.testing.assert_allclose(result.steps, equal(count), atol=1e-12)
    (only,) = result.findings
    assert only.cause is cf.Cause.DIRECTION_ASSUMED


def test_a_dropped_frame_keeps_its_place_in_the_steps():
    steps = cf.demodulate(record(FAULTS["a black frame"][0])).steps
    np.testing.assert_allclose(steps, np.where(np.arange(6) == 2, np.nan, equal(6)), atol=0.01)


@pytest.mark.parametrize("order", [[0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 1, 1, 2, 3], [0, 1, 2, 3, 0, 1, 2, 3]])
@pytest.mark.parametrize("declared", [False, True])
def test_copies_of_frames_change_nothing_but_keep_their_steps(order, declared):
    steps = equal(max(order) + 1)
    frames = record(SCENE.light(steps))
    once, copied = (
        cf.demodulate(frames[chosen], steps=steps[chosen] if declared else "auto") for chosen in (slice(None), order)
    )
    np.testing.assert_array_equal(copied.sigma, once.sigma)
    np.testing.assert_allclose(np.exp(1j * copied.steps), np.exp(1j * steps[order]), atol=0.01)
    assert copied.diagnosis.frames_used == len(steps)


def test_repeats_with_noise_of_their_own_lower_sigma():
    once, repeated = (cf.demodulate(record(SCENE.light(equal(4).repeat(times)), 1)) for times in (1, 4))
    assert np.median(repeated.sigma / once.sigma) == pytest.approx(0.5, rel=0.1)


def test_tilts_are_found_and_average_to_zero():
    tilts = cf.demodulate(record(FAULTS["vibration"][0])).diagnosis.bench.tilts
    np.testing.assert_allclose(tilts, TILTS, atol=0.01)


def test_slightly_wrong_declared_steps_are_corrected():
    found = cf.demodulate(record(SCENE.light(1.08 * equal(5))), steps="equal")
    assert found.diagnosis.steps_from == "corrected"
    np.testing.assert_allclose(np.diff(found.steps), 1.08 * 2 * np.pi / 5, atol=0.01)


def test_clipping_is_found_from_the_histogram_and_not_from_the_type():
    frames = record(1.6 * FOUR).astype(np.uint16) * 16
    frames[:, 0, 0] = 65535  # a hot pixel above the true limit
    assert cf.demodulate(frames).diagnosis.saturation == 255 * 16


@pytest.mark.parametrize("noise", [2, 10])
def test_shadow_and_glare_go_with_their_reasons_and_dark_print_stays(noise):
    shadow, glare, ink = (np.hypot(X - x, Y - 80) < 24 for x in (35, 100, 165))
    light = np.where(glare, 1.3, np.where(shadow, 0.1, part(reflectance=np.where(ink, 0.2, 1)).light(equal(4))))
    result = cf.measure(record(light, noise))
    assert np.mean(result.flags[shadow] == cf.Flag.NO_FRINGES) > 0.99
    assert np.mean(result.flags[glare] == cf.Flag.SATURATED) > 0.99
    assert result.valid[~shadow & ~glare].mean() > 0.995
    for plane in (result.wrapped, result.phase, result.sigma):
        np.testing.assert_array_equal(np.isnan(plane), ~result.valid)
    assert np.nanmedian(result.sigma[ink]) > 1.5 * np.nanmedian(result.sigma)


def test_correcting_room_light_does_not_invent_fringes_where_no_light_reaches():
    black = X > 140
    assert not cf.demodulate(record(FAULTS["room light"][0] * ~black, noise=0.5)).valid[black].any()


@pytest.mark.parametrize(("count", "exposure"), [(3, 1.35), (4, 1.8), (6, 2.4)])
def test_overexposed_pixels_on_a_mottled_part_are_right_within_their_sigma_or_dropped(count, exposure):
    frames = record(exposure * part(reflectance=np.exp(0.35 * np.sin(X / 4) * np.sin(Y / 5))).light(equal(count)))
    found, few = cf.demodulate(frames), np.sum(frames < 255, axis=0) < 3
    deviations = (abs(error(found.wrapped, SCENE)) / found.sigma)[few & found.valid]
    assert len(deviations) > 0.6 * few.sum() > 1000 and np.mean(deviations > 4) < 0.02


@pytest.mark.parametrize("count", [5, 8])
def test_a_shadow_that_passes_through_one_frame_is_left_out_but_movement_is_no_impulse(count):
    patch, frames = np.hypot(X - 100, Y - 80) < 40, SCENE.light(equal(count))
    frames[2, patch] *= 0.6
    assert rms(error(cf.demodulate(record(frames, 1)).wrapped, SCENE)[patch]) < 0.02
    moving = [part(0.1 * (step - np.pi) * patch).light([step])[0] for step in equal(count)]
    assert cf.demodulate(record(np.array(moving), 1)).diagnosis.impulse_share < 1e-3


def test_two_good_samples_far_apart_are_right_within_their_sigma_or_dropped():
    steps, scene = equal(5)[1:], part(reflectance=2.2 * 3 ** (np.sin(X / 13) / 2))
    found = cf.demodulate(record(scene.light(steps)), steps=steps)
    assert np.nanmean(abs(error(found.wrapped, scene))[found.valid] > 5 * found.sigma[found.valid]) < 0.005


def test_dark_pins_are_no_impulses():
    tips = (X % 30 == 7) & (Y % 60 == 5)
    pinned = part(-1.0 * tips, np.where(tips, 0.5, 1))
    assert abs(error(cf.demodulate(record(pinned.light(equal(5)))).wrapped, pinned))[tips].max() < 0.15


def test_dead_and_hot_pixels_are_dropped():
    frames = record(FOUR)
    frames[:, 50, 60], frames[:, 90, 30] = 0, 255
    assert np.argwhere(~cf.demodulate(frames).valid).tolist() == [[50, 60], [90, 30]]


@pytest.mark.parametrize("mark", [np.nan, np.inf, -3.4e38, 1e300])
def test_a_mark_for_no_data_is_a_missing_sample(mark):
    frames = record(SIX).astype(float)
    frames[2, 40:60, 40:90] = frames[:5, 100, 100] = mark
    found = cf.demodulate(frames)
    assert np.argwhere(found.flags == cf.Flag.MISSING).tolist() == [[100, 100]] and found.valid.sum() == X.size - 1
    assert rms(error(found.wrapped, SCENE)[40:60, 40:90]) < 0.025


def jpeg(frames):
    return np.stack(
        [cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], 0) for frame in frames]
    )


def shot(*steps):
    return record(SCENE.light(np.array(steps, float)), noise=5)


CLOUDS = 0.5 + 2 * ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((6, *SHAPE)), (0, 4, 4))
REFUSED = {
    "two frames": (shot(0, 1.5), {}, "At least 3 frames"),
    "fringes that never moved": (shot(0, 0, 0, 0), {}, "did not move"),
    "still fringes with declared steps": (shot(0, 0, 0, 0), {"steps": "equal"}, "did not move"),
    "identical frames": (shot(0)[[0, 0, 0]], {}, "did not move"),
    "still fringes as JPEG": (jpeg(shot(0, 0, 0)), {}, "did not move|one fringe pattern"),
    "still fringes under flicker": (shot(0, 0, 0, 0) * per_frame(1, 0.8, 1.1, 0.9), {}, "did not move"),
    "two positions": (shot(0, 0, 1.5, 1.5), {}, "two distinct"),
    "two positions with declared steps": (shot(0, 0, 1.5, 1.5), {"steps": "equal"}, "two distinct"),
    "wrong declared steps": (shot(0, 0.7, 1.4, 2.1, 2.8), {"steps": "equal"}, "move by 40, 40, 40, 40 degrees"),
    "too few declared steps": (shot(0, 1, 2, 3), {"steps": [0, 1, 2]}, "4 steps"),
    "noise alone": (record(np.full((5, *SHAPE), 0.4), 10), {}, "did not move"),
    "all white": (np.full((4, *SHAPE), 255), {}, "saturated"),
    "all NaN": (np.full((4, *SHAPE), np.nan), {}, "NaN"),
    "one black frame of three": (record(THREE * per_frame(1, 0, 1)), {}, "Frame 2 is blank"),
    "two frames of fringes and a plain one": (
        record(np.where(per_frame(0, 0, 1), 0.8 - 0.4 * (X > 90), THREE)),
        {},
        "Frame 3 is lit but shows no fringes",
    ),
    "colour frames": (np.stack([shot(0, 2, 4)] * 3, axis=-1), {}, r"colours.*array\[..., 1\]"),
    "three steps in the colours of one picture": (np.dstack(shot(0, 2, 4)), {}, "moveaxis"),
    "unrelated pictures": (record(CLOUDS), {}, "there are none|one fringe pattern"),
    "two patterns": (record(np.concatenate([FOUR, part(period=70).light(equal(4))])), {}, "one fringe pattern"),
    "square fringes": (record(0.5 + 0.3 * np.sign(SCENE.light(equal(8)) - 0.46)), {}, "square"),
    "square fringes at four steps": (record(0.5 + 0.3 * np.sign(FOUR - 0.46)), {}, "square"),
    "an empty mask": (shot(0, 2, 4), {"mask": X < 0}, "keeps no pixel"),
    "a mask of another size": (shot(0, 2, 4), {"mask": (Y > 0).T}, "mask has the shape"),
    "one row": (shot(0)[0, 0], {}, r"\(N, H, W\)"),
    "frames of mixed sizes": ([X, X, X[1:]], {}, "differ in size"),
    "a path in place of frames": ("scan/", {}, "read_frames"),
    "too many frames": (np.broadcast_to(X, (501, *SHAPE)), {}, "limit of 500"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_measured_is_refused_with_its_cause(case):
    frames, options, cause = REFUSED[case]
    with pytest.raises(cf.CaptureError, match=cause):
        cf.measure(frames, **options)


def clipped(count, gain, black=0):
    light = 110 + 90 * np.cos(0.7 * X + 0.03 * Y + equal(count)[:, None, None])
    return np.rint(gain * np.random.default_rng(0).normal(light, np.sqrt(1.5 + 0.04 * light)) - black).clip(0, 255)


@pytest.mark.parametrize("exposure", [(3, 1.5), (4, 2.0), (5, 2.2), (8, 2.6), (3, 1 - X / 600, 45)])
def test_sigma_holds_where_every_fringe_is_clipped(exposure):
    result = cf.measure(clipped(*exposure), steps="equal", denoise=False)
    sigmas = abs(np.angle(np.exp(1j * (result.wrapped - 0.7 * X - 0.03 * Y))) / result.sigma)[result.flags == 0]
    assert sigmas.size > 0.9 * X.size
    assert np.mean(sigmas < 2) > 0.89


@pytest.mark.parametrize("steps", [(0, 1.15, 1.5, 2.65), (0, 0.5, 1.5, 1.8, 2.6)])
def test_two_good_samples_on_one_flank_give_no_wrong_phase(steps):
    found = cf.demodulate(record(1.5 * SCENE.light(np.array(steps)), noise=1), steps=steps)
    assert found.diagnosis.overexposed_share > 0.15
    assert np.mean((abs(error(found.wrapped, SCENE)) > 6 * found.sigma)[found.valid]) < 0.004


@pytest.mark.parametrize("exposure", [(3, 1.9), (4, 2.6), (5, 3.2), (3, 1, 85)])
def test_frames_with_too_few_good_samples_everywhere_are_refused(exposure):
    with pytest.raises(cf.CaptureError, match="hardly a pixel keeps three samples"):
        cf.measure(clipped(*exposure), steps="equal")


@pytest.mark.parametrize(("count", "exposure"), [(6, 5.3), (12, 5.9)])
def test_two_samples_in_a_trough_do_not_pass_for_a_shallow_fringe(count, exposure):
    light = part(0, np.where(Y < 60, 0.15, 1) * exposure * np.clip(CLOUDS[0] + 0.5, 0.7, 1.3)).light(equal(count))
    result = cf.demodulate(record(light))
    assert result.valid[:55].all()
    assert np.mean((abs(error(result.wrapped, SCENE)) > 5 * result.sigma)[result.valid]) < 1e-3


def test_clipped_values_that_were_blanked_give_no_false_phase():
    frames = record(part(0, np.where(Y < 50, 0.3, 2.2)).light(equal(4)), 1)
    result = cf.demodulate(np.where(frames == 255, np.nan, frames), steps="equal")
    assert result.valid[:45].all() and np.nanmax(abs(error(result.wrapped, SCENE))) < 0.3


def test_uneven_steps_are_not_guessed_from_troughs_alone():
    steps = np.array([0, 0.67, 2.35, 3.52, 4.63, 5.36, 6.95, 8.39])
    frames = record(1.15 + 0.7 * np.cos(0.35 * X + steps[:, None, None]))
    with pytest.raises(cf.CaptureError):
        cf.demodulate(frames)
    found = cf.demodulate(frames, steps=steps)
    assert np.nanmedian(abs(np.angle(np.exp(1j * (found.wrapped - 0.35 * X))))) < 0.03


DARK_FRAME, FLAT_FIELD = np.random.default_rng(0).normal([[[8]], [[1]]], [[[2]], [[0.01]]], (2, *SHAPE))


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("processed", [jpeg, lambda raw: raw - DARK_FRAME, lambda raw: raw / FLAT_FIELD])
def test_glare_is_known_where_processing_has_spread_the_clipped_samples(count, processed):
    glare = 2.5 * np.exp(-((X - 60) ** 2 + (Y - 50) ** 2) / 500)
    frames = np.uint8(record(SCENE.light(equal(count)) * (1 + glare)))
    assert cf.demodulate(frames).diagnosis.saturation == 255
    result = cf.measure(processed(frames), denoise=False)
    assert 225 < result.diagnosis.saturation < 255
    assert np.mean((abs(error(result.wrapped, SCENE)) > 6 * result.sigma)[glare > 0.4]) < 0.01


def beyond_five_sigma(found, phase, where=True):
    """The share of the measured pixels there."""
    gaps = abs(np.angle(np.exp(1j * (found.wrapped - phase))))
    return np.mean((gaps > 5 * found.sigma)[found.valid & where])


GLARE = 2.5 * np.exp(-((X - 60) ** 2 + (Y - 50) ** 2) / 500)
SMEARS = {
    "blurred": lambda frame: cv2.GaussianBlur(frame, (0, 0), 1),
    "binned": lambda frame: cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
}


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("smear", SMEARS)
def test_sigma_covers_the_light_that_smeared_clipping_lost(smear, count):
    light, smeared = SCENE.light(equal(count)) * (1 + GLARE), SMEARS[smear]
    found = cf.demodulate(np.array([smeared(frame) for frame in record(light, 1)]), steps="equal")
    truth, glare = least_squares([smeared(frame) for frame in light], equal(count)), smeared(GLARE) > 0.3
    assert beyond_five_sigma(found, truth, glare) < 0.005 and found.valid[glare].mean() > 0.4


def test_sharp_clipping_is_not_taken_for_smeared():
    found = cf.demodulate(record(FOUR * (1 + GLARE)))
    assert not any(term.shared for term in found.budget)


def test_frames_that_were_each_scaled_clip_at_their_own_levels():
    found = cf.demodulate(record(THREE * (1 + GLARE), 1) * per_frame(1, 0.93, 1.06), steps="equal")
    assert found.diagnosis.saturation == pytest.approx(0.93 * 255)
    assert beyond_five_sigma(found, SCENE.phase, GLARE > 0.3) < 0.01


def test_sigma_covers_a_gamma_that_clipping_to_black_hides():
    found = cf.demodulate(record(THREE**1.8).clip(min=27) - 27, steps="equal")
    assert beyond_five_sigma(found, SCENE.phase) < 0.01


def test_dark_print_that_clips_to_black_does_not_take_its_neighbours_background():
    ink = X % 40 < 8
    found = cf.demodulate(record(THREE * np.where(ink, 0.4, 1), 1).clip(min=33) - 33, steps="equal")
    assert beyond_five_sigma(found, SCENE.phase, ink) < 0.02


@pytest.mark.parametrize("light", [THREE, FOUR**0.45, 0.5 + 0.45 * np.tanh(8 * (FOUR - 0.46)), SIX * (1.2 - X / 400)])
def test_a_crest_that_is_not_clipped_sets_no_ceiling(light):
    assert cf.demodulate(record(light)).diagnosis.saturation is None


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_clips_is_not_taken_for_smeared_glare(seed, monkeypatch):
    monkeypatch.setattr("clearfringe.demodulation.stage.unsmeared", lambda *_: pytest.fail("It altered the frames."))
    assert cf.demodulate(record(1.1 * part(period=40).light(equal(4)), 50, seed)).valid.mean() > 0.9


def test_thin_clipped_crests_do_not_pass_for_noise():
    frames = record(0.85 + 0.6 * np.cos(0.8 * X + 0.4 * Y + equal(6)[:, None, None]), noise=2)
    assert cf.demodulate(frames).diagnosis.noise < 5
