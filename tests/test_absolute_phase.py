"""Fringe orders are right or dropped, whatever was projected."""

import cv2
import numpy as np
import pytest
from optics import SHAPE, X, Y, equal, record
from shell import command, summary
from trials.orders import try_orders

import clearfringe as cf
from clearfringe.results import Budget, ErrorTerm, Frequencies, Phases, Sequence, Source
from clearfringe.results.sequence import Black, Fringes, Gray, White
from clearfringe.simulation import pattern_light
from clearfringe.unwrapping.gray_code import Window
from clearfringe.unwrapping.ladder import plan
from clearfringe.unwrapping.orders import settle_orders

CLIFFS = np.kron(np.random.default_rng(3).uniform(-1, 1, (2, 4)), np.ones((80, 50)))
COLUMN = 300 + 2 * X + 0.1 * Y + 6 * np.sin(Y / 25) + 230 * CLIFFS
PRINT = np.where(np.sin(X / 11) * np.sin(Y / 9) > 0.5, 0.25, 1)

BLOCKS = {
    "hierarchical": [Fringes(fringes=(1, 8, 64), steps=4)],
    "three steps from -120": [Fringes(fringes=(32, 6, 1), steps_deg=(-120, 0, 120))],
    "fractional, backward": [Fringes(fringes=(0.9, 3.9, 15.9, 63.9), steps=tuple(-equal(4)))],
    "heterodyne": [Fringes(fringes=(70, 64, 59), steps=4)],
    "heterodyne by periods": [Fringes(period_px=(24, 26, 28), steps=5)],
    "plain Gray code": [Fringes(fringes=32, steps=4), Gray(5)],
    "Gray code down to pixels": [Fringes(fringes=32, steps=4), Gray(10, inverse=True)],
    "complementary": [Fringes(fringes=32, steps=4, offset_deg=180), Gray(5, complementary=True)],
    "cells of whole pixels": [Fringes(fringes=30, steps=4), Gray(5, cell_px=33)],
    "code and two frequencies": [White(), Black(), Gray(4, cell_px=100), Fringes(period_px=(200 / 3, 100), steps=4)],
}


def sequence_of(blocks):
    return Sequence(tuple(blocks), (1024, 768))


def captured(blocks, column=COLUMN, noise=3.0, blur=0.0, shift=0.0):
    """`shift` moves the Gray code against the fringes, in projector pixels."""
    fringes, code = (np.array(list(pattern_light(sequence_of(blocks), at, at))) for at in (column, column + shift))
    coded = np.concatenate([[isinstance(block, Gray)] * block.frames for block in blocks])
    light = np.where(coded[:, None, None], code, fringes)
    light = PRINT * (0.1 + 0.75 * light)
    return record(np.array([cv2.GaussianBlur(one, (0, 0), blur) for one in light]) if blur else light, noise)


def wrong(result, column=COLUMN, reach=0):
    """Pixels that are over half a fringe from what they, or a neighbour within `reach`, truly see."""
    shifts = range(-reach, reach + 1)
    gaps = np.min([abs(result.projector_px - np.roll(column, (y, x), (0, 1))) for y in shifts for x in shifts], axis=0)
    return np.count_nonzero(gaps > 512 / result.phase_map.pattern.finest)


@pytest.mark.parametrize("denoise", [True, False])
@pytest.mark.parametrize("name", BLOCKS)
def test_each_pixel_finds_its_projector_column_across_cliffs(name, denoise):
    result = cf.measure(captured(BLOCKS[name]), sequence=sequence_of(BLOCKS[name]), denoise=denoise)
    assert result.absolute and result.valid.mean() > 0.98 and wrong(result) == 0
    assert abs(np.nanmedian(result.projector_px - COLUMN)) < 0.03


@pytest.mark.parametrize("name", ["hierarchical", "heterodyne", "plain Gray code", "complementary"])
def test_in_strong_noise_orders_are_dropped_and_not_guessed(name):
    result = cf.measure(captured(BLOCKS[name], noise=18), sequence=sequence_of(BLOCKS[name]))
    assert result.valid.mean() > 0.7 and wrong(result) < 5e-4 * X.size
    assert np.isnan(result.phase[result.flags == cf.Flag.ORDER_IN_DOUBT]).all()


@pytest.mark.parametrize("name", ["hierarchical", "heterodyne", "plain Gray code"])
def test_a_soft_lens_leaves_no_curtain_on_a_cliff(name):
    result = cf.measure(captured(BLOCKS[name], blur=1.0), sequence=sequence_of(BLOCKS[name]))
    assert result.valid.mean() > 0.9 and wrong(result, reach=2) <= 3


@pytest.mark.parametrize("shift", [-2.5, 2.5])
def test_a_plain_code_that_misses_the_wraps_leaves_no_stripes(shift):
    blocks = BLOCKS["plain Gray code"]
    result = cf.measure(captured(blocks, shift=shift), sequence=sequence_of(blocks))
    assert result.valid.mean() > 0.95 and wrong(result) == 0


@pytest.mark.parametrize("fringes", [(1, 8, 32), (1, 7.5, 31.9), (35, 32, 30)])
def test_noise_carries_no_pixel_from_one_end_of_the_pattern_to_the_other(fringes):
    column, blocks = (
        np.interp(X + Y / 160, [0, 40, 160, 200], [-0.5, 20, 1003, 1023.5]),
        [Fringes(fringes=fringes, steps=4)],
    )
    result = cf.measure(captured(blocks, column), sequence=sequence_of(blocks), denoise=False)
    assert result.valid.mean() > 0.6 and wrong(result, column) == 0


@pytest.mark.parametrize("fringes", [(8, 64), (5, 32), (64, 56)])
def test_what_still_repeats_is_unwrapped_spatially(fringes):
    column, blocks = 300 + 2 * X + 20 * CLIFFS, [Fringes(fringes=fringes, steps=4)]
    result = cf.measure(captured(blocks, column, noise=2), fringes=fringes)
    error = result.phase - 2 * np.pi * max(fringes) * column / 1024
    assert not result.absolute and result.position is None and result.valid.mean() > 0.98
    assert np.nanmax(abs(error - np.nanmedian(error))) < np.pi


def test_unknown_steps_and_gamma_are_found_once_for_all_groups():
    blocks = [Fringes(fringes=(1, 8, 64), steps_deg=(0, 70, 150, 215, 290))]
    frames = record(PRINT * (0.1 + 0.8 * np.array(list(pattern_light(sequence_of(blocks), COLUMN, COLUMN))) ** 1.8))
    result = cf.measure(frames, fringes=(1, 8, 64))
    np.testing.assert_allclose(result.steps, blocks[0].angles, atol=0.02)
    assert result.valid.mean() > 0.98 and np.nanmax(abs(1024 * result.position - COLUMN)) < 8


@pytest.mark.parametrize("steps", [3, 4])
@pytest.mark.parametrize("share", [1, 0.4, 0.12])
def test_strong_gamma_does_not_mislead_a_group_with_under_a_fringe_in_view(steps, share):
    column, sequence = 300 + share * (3 * X + 10 * CLIFFS), sequence_of([Fringes(fringes=(1, 8, 64), steps=steps)])
    frames = record(PRINT * (0.1 + 0.75 * np.array(list(pattern_light(sequence, column, column))) ** 2.2), 3)
    result = cf.measure(frames, sequence=sequence)
    assert result.valid.mean() > 0.97 and wrong(result, column) == 0


def test_flicker_in_a_coarse_group_alone_is_corrected():
    frames = (
        captured(BLOCKS["hierarchical"]) * np.array([1.03, 0.98, 1, 1, 1.2, 0.8, 1, 0.9, 1, 1, 1, 1])[:, None, None]
    )
    result = cf.measure(frames, fringes=(1, 8, 64))
    assert result.valid.mean() > 0.98 and np.nanmax(abs(1024 * result.position - COLUMN)) < 8


@pytest.mark.parametrize(
    ("shown", "described", "cause"),
    [
        ("hierarchical", [Fringes(fringes=(1, 10, 64), steps=4)], "disagree|doubt"),
        ("hierarchical", [Fringes(fringes=(64, 8, 1), steps=4)], "repeats"),
        ("hierarchical", [Fringes(fringes=(1, 8, 64), steps=4, offset_deg=90)], "first step"),
        ("hierarchical", [Fringes(fringes=(1, 8), steps=4)], "describes 8 frames"),
        ("complementary", [Fringes(fringes=32, steps=4), Gray(5, complementary=True)], "off by -?1[78]"),
        ("plain Gray code", [Fringes(fringes=32, steps=tuple(-equal(4))), Gray(5)], "other way"),
        ("plain Gray code", [Fringes(fringes=32, steps=4), Gray(5, cell_px=64)], "wider"),
        ("plain Gray code", [Fringes(fringes=32, steps=4), Gray(5, cell_px=25)], "do not span"),
        ("plain Gray code", [Fringes(fringes=25, steps=4), Gray(5)], "Gray code"),
        ("complementary", [Fringes(fringes=64, steps=4, offset_deg=180), Gray(6)], "0.5 times as wide"),
        ("cells of whole pixels", [Fringes(fringes=30, steps=4), Gray(5, cell_px=1024 / 30)], "rounded.*cell_px"),
    ],
)
def test_a_sequence_that_was_not_the_one_shown_is_refused(shown, described, cause):
    with pytest.raises(cf.CaptureError, match=cause):
        cf.measure(captured(BLOCKS[shown]), sequence=sequence_of(described))


@pytest.mark.parametrize("gain", [0.35, 1.15])
@pytest.mark.parametrize("name", ["plain Gray code", "code and two frequencies"])
def test_a_gray_code_may_be_exposed_unlike_the_other_frames(name, gain):
    coded = np.concatenate([[isinstance(block, Gray)] * block.frames for block in BLOCKS[name]])
    frames = 12 + captured(BLOCKS[name], noise=1) * np.where(coded, gain, 1)[:, None, None]  # over a black level
    result = cf.measure(frames, sequence=sequence_of(BLOCKS[name]), denoise=False)
    assert result.valid.mean() > 0.97 and wrong(result) == 0


@pytest.mark.parametrize("order", [[-1, 5, 6, 7, 8], [4, 5, -1, 7, 8], [4, 5, 6, 7, -1], [4, 5, 7, 6, 8]])
def test_a_gray_code_with_a_frame_blank_or_out_of_order_is_refused(order):
    frames = captured(BLOCKS["plain Gray code"])
    frames = np.concatenate([frames, 0 * frames[:1]])[[0, 1, 2, 3, *order]]
    with pytest.raises(cf.CaptureError, match="out of order"):
        cf.measure(frames, sequence=sequence_of(BLOCKS["plain Gray code"]), denoise=False)


@pytest.mark.parametrize("first", [4, 5, 6])
def test_two_swapped_patterns_are_refused_though_they_spoil_only_one_edge_in_view(first):
    frames = captured(BLOCKS["complementary"], column=390 + 1.2 * X)
    frames[[first, first + 1]] = frames[[first + 1, first]]
    with pytest.raises(cf.CaptureError, match="leaps at its own edges"):
        cf.measure(frames, sequence=sequence_of(BLOCKS["complementary"]), denoise=False)


def test_fringes_of_two_pixels_keep_their_orders():
    column = 20 + 7.7 * Y[:120] + 0.3 * X[:120]
    light = np.array(list(pattern_light(sequence := sequence_of(BLOCKS["hierarchical"]), column, column)))
    result = cf.measure(record(0.1 + 0.75 * light), sequence=sequence, denoise=False)
    assert result.valid.mean() > 0.98 and wrong(result, column) == 0


def test_a_faulty_group_is_named():
    frames = captured(BLOCKS["hierarchical"])
    frames[4:8] = frames[4]
    with pytest.raises(cf.CaptureError, match="frames 5 to 8"):
        cf.measure(frames, fringes=(1, 8, 64))


def test_a_blank_frame_is_no_trough_of_a_coarse_pattern():
    frames = captured([Fringes(fringes=(16, 1), steps=3)], 300 + X)
    frames[5] = 0
    with pytest.raises(cf.CaptureError, match=r"Frame \d is blank"):
        cf.measure(frames, fringes=(16, 1), denoise=False)


@pytest.mark.parametrize(("correlation_px", "counted"), [(0, True), (np.inf, False)])
def test_neighbours_outvote_noise_but_not_an_error_that_they_share(correlation_px, counted):
    fringes, rng, finest = (1.0, 8.0), np.random.default_rng(0), np.float32(10 + X / 8)
    errors = (0.1, 0) if correlation_px else rng.normal(0, 0.2, (2, *SHAPE))
    wrapped = tuple(np.float32(np.angle(np.exp(1j * one))) for one in (finest / 8 + errors[0], finest + errors[1]))
    sigmas = (np.full(SHAPE, 0.2, np.float32),) * 2
    budgets = tuple(Budget.of(ErrorTerm(Source.MISFIT, sigma, correlation_px)) for sigma in sigmas)
    phases, footing = Phases(wrapped, sigmas, budgets), np.full(SHAPE, np.pi, np.float32)
    window, frequencies = Window(np.pi, np.inf), Frequencies(phases, phases)
    phase = settle_orders(plan(fringes, None), fringes, footing, window, frequencies, wrapped[1])
    assert np.mean(abs(phase - finest) < np.pi) == pytest.approx(float(counted), abs=0.05)


@pytest.mark.parametrize(("gain", "offset"), [(0.6, 0), (1, 20)])
def test_a_coarse_group_may_have_its_own_exposure_or_room_light(gain, offset):
    blocks = [Fringes(fringes=(1, 16), steps=3)]
    frames = captured(blocks, 300 + X, noise=1).astype(np.float32)
    frames[:3] = gain * frames[:3] + offset
    result = cf.measure(frames, sequence=sequence_of(blocks), denoise=False)
    assert result.valid.mean() > 0.98 and wrong(result, 300 + X) == 0


def test_a_blank_frame_in_place_of_a_trough_is_left_out_and_named():
    blocks = [Fringes(fringes=(1, 8, 64), steps=4)]
    frames = captured(blocks, 460 + X / 2)
    frames[0] = 0
    result = cf.measure(frames, sequence=sequence_of(blocks), denoise=False)
    assert result.valid.mean() > 0.98 and wrong(result, 460 + X / 2) == 0
    assert cf.Cause.FRAME_DROPPED in [finding.cause for finding in result.findings]


SPOILT_GROUPS = {
    2: "a stale Gray pattern, whose edges are missing",
    389: "a stale frame among three",
    573: "a wrong step with under a fringe in view",
    2651: "one Gray pattern brighter than the rest",
    4214: "a stale frame that lifts the background evenly",
    5032: "a blank pattern folds a Gray code alone",
    7390: "a blank Gray pattern whose only edge lies at a mask's rim",
    8174: "two Gray patterns that change together",
    601142: "a clipped coarse frame, whose error passes for noise",
    601364: "a stale frame, whose gap sinks into the noise on dark paint",
    901361: "twin Gray patterns, whose edges noise parts",
}


@pytest.mark.parametrize("seed", SPOILT_GROUPS)
def test_an_accident_in_one_group_gives_no_wrong_order(seed):
    outcome = try_orders(seed, denoise=False)
    assert outcome.wrong == 0, outcome.story


@pytest.mark.parametrize("seed", [414, 1827], ids=["a cliff of one cell", "a trough that fills the view"])
def test_what_only_looks_like_an_accident_is_measured(seed):
    outcome = try_orders(seed, denoise=False)
    assert outcome.kept > 0.9 and outcome.wrong == 0, outcome


ALONE = [White(), Black(), Gray(8)]
SMOOTH = 300 + 2 * X + 0.1 * Y + 6 * np.sin(Y / 25)


@pytest.mark.parametrize(
    ("blocks", "frame"),
    [(BLOCKS["plain Gray code"], 6), (BLOCKS["plain Gray code"], 8), (ALONE, 1), (ALONE, 2), (ALONE, 6)],
)
def test_rows_that_still_show_the_last_pattern_are_dropped(blocks, frame):
    frames = captured(blocks, SMOOTH, noise=1, blur=0.6)
    frames[frame, :25] = frames[frame - 1, :25]
    result = cf.measure(frames, sequence=sequence_of(blocks), denoise=False)
    assert np.mean(abs(result.projector_px - SMOOTH) > 16) < 2e-4 and result.valid[35:].mean() > 0.99
    assert (result.flags[:25] == cf.Flag.ORDER_IN_DOUBT).mean() > 0.2


def test_a_block_that_slid_before_the_code_leaves_no_false_ledge():
    blocks = BLOCKS["plain Gray code"]
    before, after = (SMOOTH + 80 * ((abs(X - x) < 40) & (abs(Y - 80) < 40)) for x in (100, 110))
    frames = captured(blocks, before, noise=1, shift=after - before)
    result = cf.measure(frames, sequence=sequence_of(blocks), denoise=False)
    assert wrong(result, before, reach=2) == 0 and result.valid.mean() > 0.9


def test_a_wide_block_of_whole_turns_and_narrow_ribs_of_other_heights_are_no_misreading():
    column = SMOOTH + 64 * ((abs(X - 50) < 25) & (abs(Y - 80) < 40)) + 75 * (X > 100) * (Y // 8 % 2)
    blocks = BLOCKS["complementary"]
    result = cf.measure(captured(blocks, column, noise=1), sequence=sequence_of(blocks), denoise=False)
    assert result.valid.mean() > 0.98 and wrong(result, column) == 0


def test_the_ladder_starts_within_one_fringe_and_ends_at_the_finest():
    assert [rung.fringes for rung in plan((8.0, 64.0, 1.0), None).rungs] == [1, 8, 64]
    beats = plan((70.0, 64.0, 59.0), None)
    assert beats.rungs[0].weights == (1, -2, 1) and beats.rungs[-1].weights == (1, 0, 0) and beats.risk < 14


@pytest.mark.parametrize(
    "options",
    [
        "--fringes 1,5,20",
        "--gray plain --fringes 12",
        "--gray inverse --fringes 12",
        "--gray complementary --fringes 16",
    ],
)
def test_our_patterns_decode_to_their_own_pixels(options, here):
    assert command(f"patterns -o scan --size {SHAPE[1]}x{SHAPE[0]} --codes both --steps 5 {options}").exit_code == 0
    assert command("measure scan -o out --no-denoise").exit_code == 0
    result = cf.load("out")
    for one, truth in ((result, X), (result.rows, Y)):
        assert one.valid.mean() > 0.97 and np.nanmax(abs(one.projector_px - truth)) < 0.05
    assert {"projector-columns.tif", "projector-rows.tif"} <= set(summary("out")["files"])


def test_new_patterns_leave_none_of_the_old(here):
    for steps in (6, 3):
        command(f"patterns -o show --size 640x480 --steps {steps}")
    assert len(list(here.glob("show/*.png"))) == cf.read_sequence("show/sequence.toml").frames == 9
    (here / "show/pattern-009.png").unlink()
    assert "sequence.toml describes 9 frames, but there are 8" in command("measure show -o out").stderr
    assert command("measure show --frames 4-6 -o out").exit_code == 0


@pytest.mark.parametrize("left", [53, 54])
def test_a_narrow_rib_of_one_fringe_leaves_no_wrong_pixels_beside_what_is_dropped(left):
    blocks = [Fringes(fringes=64, steps=4), Gray(6)]
    column = 200 + 2.5 * X + 16 * ((abs(X - left - 4) <= 4) & (abs(Y - 56) < 40))
    light = [
        cv2.GaussianBlur(0.1 + 0.7 * one, (0, 0), 0.6) for one in pattern_light(sequence_of(blocks), column, column)
    ]
    result = cf.measure(record(np.array(light), 1), sequence=sequence_of(blocks), denoise=False)
    assert wrong(result, column) == 0 and result.valid.mean() > 0.9
