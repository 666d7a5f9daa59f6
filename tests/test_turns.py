"""Whole turns, the phase's origin and an optic's scale are right, or the length is not given."""

import msgspec
import numpy as np
import pytest
from benches import CROSSED
from optics import record
from scipy import ndimage
from shell import command, save, write

import clearfringe as cf
from clearfringe.geometry import CameraProjector, CrossedAxes, Interferometer
from clearfringe.results import Cause, Sequence
from clearfringe.results.sequence import Fringes
from clearfringe.simulation.rigs import CrossedScanner, Fizeau, PinholeScanner, scan
from clearfringe.unwrapping.bodies import Clues
from clearfringe.unwrapping.origin import USUAL_FIRST_STEPS, signatures
from clearfringe.unwrapping.shadows import disproved_by_shadows

SHAPE = (96, 128)
Y, X = np.indices(SHAPE)
SCANNER = CrossedScanner(SHAPE, 650.0, 180.0, 0.5)  # 32 fringes have a period of 8 mm
TURN_MM = 650 * 8 / 188
DISC, DOME = np.hypot(X - 50, Y - 48) < 24, np.exp(-((X - 64) ** 2 + (Y - 48) ** 2) / 400)


def captured(height, fringes=(32,), seed=0, steps=4, first_deg=0, reflectance=0.9):
    sequence = Sequence((Fringes(fringes=fringes, steps=steps, offset_deg=first_deg),), SCANNER.projector_px)
    return record(scan(SCANNER, sequence, height + 0.0 * X, reflectance + 0 * X, 0.7), 1, seed)


def measured(part, plane=None, limits=None, **options):
    rig = CrossedAxes(**SCANNER.keys(32), height_range_mm=limits)
    return cf.measure(
        part, reference=captured(0, seed=1) if plane is None else plane, rig=rig, denoise=False, **options
    )


def refusal(call, *arguments, **options):
    with pytest.raises(cf.CaptureError) as caught:
        call(*arguments, **options)
    return caught.value


def right_share(result, height):
    """Of the view. No height may lie over a millimetre from what the lens mixes."""
    z, lowest, highest = result.surface.z_mm, ndimage.minimum_filter(height, 5), ndimage.maximum_filter(height, 5)
    assert np.count_nonzero(abs(z - np.clip(z, lowest, highest)) > 1) < 0.004 * z.size
    return result.valid.mean()


@pytest.mark.parametrize("height", [2.0, 22.0, 31.0, -26.0])
def test_a_body_behind_a_sharp_edge_has_no_height_and_the_finding_gives_the_line_to_add(height):
    result = measured(captured(height * DISC))
    assert right_share(result, height * DISC) > 0.6 and result.flags[48, 50] & cf.Flag.TURNS_UNKNOWN
    assert any("height_range_mm = [-2.9, 20]" in str(finding) for finding in result.findings)


@pytest.mark.parametrize("height", [2.0, 17.0])
def test_that_line_settles_it(height):
    assert right_share(measured(captured(height * DISC), limits=(-2.9, 20)), height * DISC) > 0.9


def test_a_block_of_a_whole_turn_shows_no_edge_but_is_given_away_by_its_shadow():
    assert refusal(measured, captured(TURN_MM * DISC)).cause is Cause.TURNS_UNKNOWN
    assert right_share(measured(captured(0, reflectance=0.9 * ~DISC)), 0.0 * X) > 0.75  # black paint is no shadow


def test_a_shadow_that_merges_with_another_still_gives_its_block_away():
    rib = (abs(X - 58) < 2) & (Y < 26)
    block = (abs(X - 50) < 20) & (abs(Y - 39) < 14)
    assert refusal(measured, captured(TURN_MM * (block + 1.6 * rib))).cause is Cause.TURNS_UNKNOWN


def test_one_frame_tells_a_whole_turns_shadow_from_paint_by_the_fringes_on_that():
    def of_one(part, limits=None):
        rig = CrossedAxes(**SCANNER.keys(64), height_range_mm=limits)
        return cf.measure(part[:1], reference=captured(0, (64,), seed=1)[:1], rig=rig)

    assert refusal(of_one, captured(650 * 4 / 184 * DISC, (64,))).cause is Cause.TURNS_UNKNOWN
    assert right_share(of_one(captured(0, (64,), reflectance=np.where(DISC, 0.08, 0.9))), 0.0 * X) > 0.6
    assert right_share(of_one(captured(0, (64,), reflectance=0.9 * ~DISC), limits=(-2, 9)), 0.0 * X) > 0.6


def test_a_shadow_counts_even_where_one_frames_estimate_runs_on_through_it():
    frame = 0.5 + 0.5 * np.cos(2 * np.pi * X / 16)
    shadow, nowhere = (X >= 56) & (X < 72), np.zeros(SHAPE, bool)
    for lit, is_disproved in ((~shadow, True), (np.where(abs(X - 64) < 20, 0.3, 1), False)):
        clues = Clues(None, np.array([2 * np.pi / 16, 0]), frame, nowhere, ~nowhere, frame=frame * lit)
        assert disproved_by_shadows(0.0 * X, clues, 0.0).any() == is_disproved


def test_a_sliver_of_a_bright_fringe_does_not_make_a_shadow_paint():
    frame, nowhere = (0.5 + 0.5 * np.cos(2 * np.pi * X / 16)) ** 2.2, np.zeros(SHAPE, bool)
    frame = np.where((X > 56) & (X < 79), 0.15 * np.isin(X, (60, 61)), frame) + 0.002 * (Y % 3)
    clues = Clues(None, np.array([2 * np.pi / 16, 0]), frame, nowhere, ~nowhere, frame=frame)
    assert disproved_by_shadows(np.where(abs(X - 65) < 13, np.nan, 0), clues, 0.0).any()


def test_print_and_steep_smooth_slopes_are_no_edges():
    ink = np.where(np.sin(X / 5) * np.sin(Y / 7) > 0.3, 0.3, 0.9)
    assert right_share(measured(captured(18 * DOME, reflectance=ink)), 18 * DOME) > 0.99


@pytest.mark.parametrize(("height", "limits"), [(30, (-2, 20)), (-15, (-2, 20))])
def test_a_smooth_part_is_not_folded_into_a_range_that_it_leaves(height, limits):
    result = measured(captured(height * DOME), limits=limits)
    assert right_share(result, height * DOME) > 0.5 and result.flags[48, 64] & cf.Flag.OUT_OF_RANGE


@pytest.mark.parametrize("height", [-15 * DOME, TURN_MM - 15 * DOME, np.minimum(10 + Y / 3, TURN_MM)])
def test_where_a_flat_and_the_range_point_to_different_turns_neither_is_believed(height):
    assert refusal(measured, captured(height), limits=(-2, 32)).cause is Cause.TURNS_UNKNOWN


def test_of_two_flats_that_lie_apart_neither_is_taken_for_the_plane():
    stairs, bar = Y // 24 * TURN_MM / 3, 5.0 * (abs(Y - 48) < 20)
    assert refusal(measured, captured(stairs)).cause is Cause.TURNS_UNKNOWN
    assert 0.3 < right_share(measured(captured(stairs), limits=(-1, 29)), stairs) < 0.55
    assert right_share(measured(captured(bar), limits=(-2, 20)), bar) > 0.85


def test_a_mask_hides_no_evidence_of_turns():
    block, top = captured(TURN_MM * DISC), np.hypot(X - 50, Y - 48) < 18
    lit = ndimage.binary_erosion(np.ptp(block, axis=0) > 50, iterations=2, border_value=1)
    for mask in (lit, top):
        assert refusal(measured, block, mask=mask).cause is Cause.TURNS_UNKNOWN
        masked_plane = cf.measure(captured(0, seed=1), mask=mask, denoise=False)
        assert refusal(measured, block, masked_plane, mask=mask).cause is Cause.TURNS_UNKNOWN
    dome = measured(captured(18 * DOME), mask=top)  # which runs into the plane outside the mask
    assert right_share(dome, 18 * DOME) == top.mean() and np.all(dome.flags[~top] == cf.Flag.MASKED)


def test_a_region_hides_no_evidence_of_turns(here):
    def within_the_top(name, height):
        part, plane = (
            save(name + role, captured(z, seed=seed)) for seed, (role, z) in enumerate([("", height), ("0", 0)])
        )
        return measured(*(cf.read_capture(folder, region=(36, 34, 28, 28)) for folder in (part, plane)))

    assert refusal(within_the_top, "block", TURN_MM * DISC).cause is Cause.TURNS_UNKNOWN
    np.testing.assert_allclose(within_the_top("dome", 18 * DOME).surface.z_mm, 18 * DOME[34:62, 36:64], atol=0.5)


def test_a_shadow_disproves_a_range_that_is_too_short_for_a_block():
    assert refusal(measured, captured(36 * DISC), limits=(-2, 20)).cause is Cause.TURNS_UNKNOWN
    assert right_share(measured(captured(9 * DISC), limits=(-2, 20)), 9 * DISC) > 0.85


def test_a_range_is_doubted_by_a_part_that_only_begins_to_level_off():
    assert refusal(measured, captured(-15 * DOME**0.55), limits=(-2, 32)).cause is Cause.TURNS_UNKNOWN


@pytest.mark.parametrize(("declared", "first_deg"), [((4, 32), 0), ((4, 32), 90), ((1, 8), 0), ((1, 8), -120)])
def test_against_a_reference_the_frequencies_ratio_is_enough(declared, first_deg):
    terrace = TURN_MM * (Y > 50)  # whose edge shows in the coarse fringes alone
    part, plane = (captured(z, (4, 32), seed, first_deg=first_deg) for seed, z in enumerate((terrace, 0)))
    result = measured(part, plane, fringes=declared)
    assert right_share(result, terrace) > 0.9 and not result.absolute
    assert np.nanmedian(result.phase[60] - result.phase[40]) == pytest.approx(2 * np.pi, abs=0.1)
    change = cf.measure(part, reference=plane, fringes=declared, denoise=False).phase  # and with no rig
    assert np.nanmedian(change[[40, 60]], axis=1) == pytest.approx([0, 2 * np.pi], abs=0.1)


def test_without_one_a_pattern_of_one_fringe_that_repeats_is_refused():
    assert "repeats 2 times" in str(refusal(cf.measure, captured(0, (8, 32)), fringes=(1, 4), denoise=False))
    assert "from its end" in str(refusal(cf.measure, captured(0, (4, 32)), fringes=(1, 8), denoise=False))


def test_a_first_frame_that_is_blank_lost_or_late_shifts_no_height():
    frames, plane = captured(8 * DOME, steps=12), captured(0, seed=1, steps=12)
    blank = np.concatenate([0 * frames[:1], frames[1:]])
    for part in (blank, frames[1:], frames[[1, 0, *range(2, 12)]]):
        assert refusal(measured, part, plane, (-2, 20)).cause is Cause.ORIGIN_UNKNOWN
    assert right_share(measured(blank, plane, (-2, 20), steps="equal"), 8 * DOME) > 0.99
    assert right_share(measured(frames[::3], plane, (-2, 20)), 8 * DOME) > 0.99


@pytest.mark.parametrize(
    ("fringes", "untold"),
    [((1, 8, 64), []), ((1, 4, 16, 64), [-120, 120]), ((1, 5, 25), [-90, 90, 180]), ((13, 7), [-120, 120, 180])],
)
def test_which_first_steps_the_counts_cannot_tell_from_zero(fringes, untold):
    assert [round(np.degrees(step)) for step in USUAL_FIRST_STEPS if step not in signatures(fringes)] == untold


def test_a_first_step_is_named_where_it_shows_and_called_doubtful_where_it_cannot():
    error = refusal(cf.measure, captured(0, (1, 8, 40), first_deg=-90), fringes=(1, 8, 40), denoise=False)
    assert "first step were -90 degrees" in str(error)
    result = cf.measure(captured(0, (1, 4, 16)), fringes=(1, 4, 16), denoise=False)
    assert Cause.ORIGIN_UNKNOWN in {finding.cause for finding in result.findings}


def test_a_scanner_needs_declared_steps_where_its_counts_cannot_tell():
    scanner, fringes = PinholeScanner(SHAPE, 500.0, 150.0, 1500.0), Fringes(fringes=(16, 1), steps=3, offset_deg=-120)
    frames = record(scan(scanner, Sequence((fringes,), scanner.projector_px), 0.0 * X, 0.9 + 0 * X, 0.7), 1)
    options = {"fringes": (16, 1), "rig": msgspec.convert(scanner.keys(), CameraProjector), "denoise": False}
    assert refusal(cf.measure, frames, **options).cause is Cause.ORIGIN_UNKNOWN
    assert np.nanmedian(cf.measure(frames, steps=fringes.angles, **options).surface.z_mm) == pytest.approx(500, abs=0.1)


def test_a_watch_starts_at_any_step_and_so_gives_no_heights_over_a_plane(here):
    save("part", captured(8 * DOME)), save("plane", captured(0)), write("rig.toml", CROSSED)
    run = command("watch part --rig rig.toml --reference plane -o out")
    assert run.exit_code == 1 and "starts at any step" in run.stderr and not (here / "out").exists()


@pytest.mark.parametrize("heights", [(0, 13, 27, 40), (0, 1, 39, 40), (0, 1, 2, 40)])
def test_sigma_holds_between_planes_however_they_are_spaced_and_lit(heights, here):
    def plate(z, seed, reflectance):
        return captured(z, (1, 6, 32), seed, reflectance=reflectance)

    options, dim = {"fringes": (1, 6, 32), "denoise": False}, X < 40
    planes = [cf.measure(plate(z, z, np.where(dim, 0.3, 0.9)), **options) for z in heights]
    cf.write_rig("rig.toml", cf.calibrate_planes(planes, heights, pixel_mm=0.5, distance_mm=650)[0])
    for z in (0.5, 20, 42):
        surface = cf.measure(plate(z, 99, 0.9), rig=cf.read_rig("rig.toml"), **options).surface
        for side in (dim, ~dim):
            assert 0.7 < np.sqrt(np.nanmean(((surface.z_mm - z) / surface.sigma_mm)[side] ** 2)) < 1.15


def test_planes_whose_heights_are_given_backward_are_refused():
    heights, lens = [0, 5, 10, 15], {"pixel_mm": 0.5, "distance_mm": 650}
    planes = [cf.measure(captured(z, (1, 6, 32), z), fringes=(1, 6, 32), denoise=False) for z in heights]
    assert cf.calibrate_planes(planes[::-1], heights[::-1], **lens)[0].maps[1].mean() > 0
    for backward in (heights[::-1], np.negative(heights)):
        assert "reverse their order" in str(refusal(cf.calibrate_planes, planes, backward, **lens))


OPTIC = Fizeau(SHAPE, (62.3, 47.6, 44), 632.8, 100.0, 900.0)


def interferograms():
    return OPTIC.light(1e-5 * X, np.ones(SHAPE), np.arange(5) * 2 * np.pi / 5)


def test_a_mask_chooses_a_mirrors_pixels_and_changes_no_scale():
    frames, rig = record(interferograms(), 1), Interferometer(**OPTIC.keys())
    whole, clear = (cf.measure(frames, rig=rig, mask=mask, denoise=False).surface for mask in (None, OPTIC.radii < 0.9))
    assert clear.pupil == whole.pupil and clear.valid.sum() == np.sum(OPTIC.radii < 0.9)
    assert cf.statistics(clear).rms_mm < 2e-6


@pytest.mark.parametrize(("brightness", "radius"), [(1.0, 44), (0.5, 0.8 * 44)])
def test_a_rim_without_fringes_is_part_of_the_pupil_unless_it_is_a_wider_beam(brightness, radius):
    light, rim = interferograms(), (OPTIC.radii > 0.8) & (OPTIC.radii <= 1)
    frames = record(np.where(rim, brightness * light.mean(axis=0), light), 1)
    surface = cf.measure(frames, rig=Interferometer(632.8, diameter_mm=100), denoise=False).surface
    assert surface.pupil[:3] == pytest.approx((62.3, 47.6, radius), abs=0.4)
