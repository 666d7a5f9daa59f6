"""An average changes no shape, mixes nothing that differs, and knows its error. A system error goes once."""

from dataclasses import replace

import numpy as np
import pytest
from benches import BLOCK, CROSSED, FIZEAU, RADII, RIGHT, UP, interfered, scanned
from optics import SHAPE, X, Y, equal, part, record, rms
from scipy import ndimage
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.analysis.forms import plane_through

FIGURE_NM = 30 * (RIGHT**2 - UP**2) + 20 * np.exp(-((RIGHT - 0.3) ** 2 + UP**2) / 0.02)


@pytest.fixture
def fizeau(here):
    return cf.read_rig(write("rig.toml", FIZEAU))


def test_an_average_aligns_place_and_sign_leaves_out_a_stray_and_knows_its_error(fizeau):
    def taken(seed, figure=FIGURE_NM):
        frames = interfered(figure, (-1 if seed in (1, 4) else 1) * equal(5), 8, seed, centre=(seed, -seed % 3))
        return cf.measure(frames, rig=fizeau, denoise=False)

    results = [*map(taken, range(8)), taken(8, FIGURE_NM + 60 * np.sin(6 * UP))]
    results[2].surface.z_mm[70:74, 100:104] += 2e-4
    mean = cf.average(results)
    assert [one.sign for one in mean.parts[:8]] == [1, -1, 1, 1, -1, 1, 1, 1] and not mean.parts[8].used
    centre = np.rint(np.subtract(mean.surface.pupil[:2], (104.3, 78.6))).astype(int)
    truth = np.roll(np.where(RADII < 0.9, FIGURE_NM, np.nan), centre[::-1], (0, 1))
    error = cf.remove_form(replace(mean.surface, z_mm=mean.surface.z_mm - np.float32(1e-6 * truth))).z_mm
    assert 0.7 < rms(error / mean.surface.sigma_mm) < 1.05 and np.nanmax(abs(error)) < 8e-6
    assert rms(mean.surface.sigma_mm) < 0.45 * rms(results[0].surface.sigma_mm)


def test_without_a_pupil_the_relief_shows_how_the_part_moved():
    def taken(shift, seed):
        pits = sum(np.exp(-((X - x - shift) ** 2 + (Y - y) ** 2) / 30) for x, y in ((50, 40), (120, 90), (150, 30)))
        scene = replace(part(), phase=2 * np.pi * X / 20 + pits)
        return cf.measure(record(scene.light(equal(4)), seed=seed))

    results = [taken(shift, seed) for seed, shift in enumerate((0, 3.4, -7.7))]
    moves = np.array([one.move.x for one in cf.average(results).parts])
    np.testing.assert_allclose(moves - moves[0], [0, 3.4, -7.7], atol=0.1)
    assert not any(one.move.x for one in cf.average(results, register=False).parts)


def test_a_stored_system_error_is_taken_out(fizeau):
    own_error = 15 * np.sin(5 * RIGHT) * UP
    for seed in range(3):
        save(f"flats/{seed}", interfered(own_error, seed=seed))
        assert command(f"measure flats/{seed} --rig rig.toml --no-report -o runs/{seed}").exit_code == 0
    assert "never replaced" in command("average runs -o runs/1").stderr
    for _ in range(2):
        assert command("average runs --no-register -o runs/error").exit_code == 0
    assert len(summary("runs/error")["average"]) == 3
    save("part", interfered(FIGURE_NM + own_error))
    assert command("measure part --rig rig.toml --subtract runs/error -o out").exit_code == 0
    surface = cf.load("out").surface
    assert (
        cf.statistics(cf.remove_form(replace(surface, z_mm=surface.z_mm - np.float32(1e-6 * FIGURE_NM)))).rms_mm < 5e-7
    )
    assert "astigmatism 0" in command("analyse out --zernike 6 --remove sphere").stdout
    assert command("analyse out --profile 60,80,150,80").stdout.count("\n") == 92
    twice = command("average out runs/0 --subtract runs/error -o mean")
    assert twice.exit_code == 1 and "already subtracted" in twice.stderr


def test_a_system_error_brings_back_no_term_that_the_rig_removes(fizeau):
    frames = interfered(40 * RADII**2 + 30 * RIGHT * UP)
    error = cf.measure(frames, rig=fizeau, denoise=False)
    half = cf.measure(frames, rig=fizeau, mask=RIGHT > 0, subtract=error, denoise=False)
    assert cf.statistics(half.surface).rms_mm < 1e-6


def test_stored_denoised_results_give_back_a_texture_that_is_fainter_than_the_noise_of_each(here, rng):
    truth = X / 3 + 0.06 * ndimage.gaussian_filter(rng.standard_normal(SHAPE), 0.6)
    for seed in range(9):
        save(f"shots/{seed}", record(replace(part(), phase=truth).light(equal(4)), 6, seed))
        command(f"measure shots/{seed} --no-report -o runs/{seed}")
    single, mean = cf.load("runs/0"), cf.average(cf.load(f"runs/{seed}") for seed in range(9))
    before, after = (one.phase - truth - plane_through(one.phase - truth) for one in (single, mean))
    assert rms(after) < 0.65 * rms(before) and 0.6 < rms(after / mean.sigma) < 1.3


@pytest.mark.parametrize("kind", ["optic", "plane"])
def test_stored_heights_undo_their_denoising_whichever_way_they_follow_the_phase(kind, here):
    if kind == "optic":
        save("part", interfered(2 * FIGURE_NM, noise=6)), write("rig.toml", FIZEAU + 'known_negative = "astigmatism 0"')
    else:
        save("part", scanned(0.0, 6, baseline=-180)), save("plane", scanned(0.0, 0.5, seed=1))
        write("rig.toml", CROSSED.replace("180", "-180"))
    options = {"rig": cf.read_rig("rig.toml")} | ({"reference": cf.read_frames("plane")} if kind == "plane" else {})
    command("measure part --rig rig.toml --no-report -o out" + (" --reference plane" if kind == "plane" else ""))
    raw = cf.measure(cf.read_frames("part"), denoise=False, **options).surface
    undone = cf.average([cf.load("out")] * 2, denoise=False).surface
    assert rms(cf.remove_form(replace(raw, z_mm=undone.z_mm - raw.z_mm)).z_mm) < 0.2 * rms(raw.sigma_mm)


def test_a_scanners_mean_keeps_its_tilt_and_the_error_of_the_reference_that_all_share(here):
    rig, slope = cf.read_rig(write("rig.toml", CROSSED + "height_range_mm = [-2, 20]")), 3 + 0.05 * X
    plane = cf.measure(scanned(0.0, seed=9), denoise=False)

    def taken(height, seed):
        return cf.measure(scanned(height, seed=seed), rig=rig, reference=plane, denoise=False)

    mean = cf.average([taken(slope, seed) for seed in range(6)]).surface
    assert rms((mean.z_mm - slope) / mean.sigma_mm) == pytest.approx(1, abs=0.1)
    with pytest.raises(cf.CaptureError, match="one part in one place"):
        cf.average([taken(slope, 0), taken(3 + 0.05 * Y, 1)])


def test_one_results_hole_is_filled_by_the_others(fizeau):
    holes = [np.hypot(X - x, Y - 80) > 10 for x in (70, 100, 130)]
    mean = cf.average([cf.measure(interfered(FIGURE_NM), rig=fizeau, mask=hole, denoise=False) for hole in holes])
    assert mean.valid[RADII < 0.95].all() and np.isfinite(mean.surface.x_mm[RADII < 0.95]).all()


@pytest.mark.parametrize("options", [{"steps": "equal"}, {}], ids=["declared", "not followed"])
def test_a_turned_standards_astigmatism_cancels_and_is_not_taken_for_a_reversed_sign(options, fizeau):
    turned = [sign * 30 * (RIGHT**2 - UP**2) for sign in (1, -1)]
    results = [cf.measure(interfered(figure), rig=fizeau, denoise=False, **options) for figure in turned]
    assert cf.statistics(cf.average(results, register=bool(options)).surface).rms_mm < 1e-6


def test_a_turned_mirror_is_not_reversed_at_the_cost_of_its_spherical_aberration(fizeau):
    turned = [sign * 60 * (RIGHT**2 - UP**2) + 40 * (RADII**4 - RADII**2) for sign in (1, -1)]
    with pytest.raises(cf.CaptureError, match="or the part was turned"):
        cf.average([cf.measure(interfered(figure), rig=fizeau, denoise=False) for figure in turned])


def test_following_a_pupil_costs_none_of_its_rim(fizeau):
    result = cf.measure(interfered(FIGURE_NM), rig=fizeau, denoise=False)
    pupil = result.surface.pupil
    others = [replace(result, surface=replace(result.surface, pupil=pupil._replace(x=pupil.x + x))) for x in (0.3, 0.4)]
    assert cf.average([result, *others]).valid.sum() == result.valid.sum()


@pytest.mark.parametrize("more", ["radius_mm = 9000\nconic = -1\nremove = ['tilt']", "remove = ['tilt', 'coma']"])
def test_results_with_other_things_taken_out_are_not_mixed(more, fizeau):
    rigs = fizeau, cf.read_rig(write("other.toml", FIZEAU + more))
    with pytest.raises(cf.CaptureError, match="Result 2 differs"):
        cf.average([cf.measure(interfered(FIGURE_NM), rig=rig, denoise=False) for rig in rigs])


def test_a_scanners_result_is_no_interferometers_error_and_speckle_is_sent_to_a_reference(fizeau, rng):
    plate = cf.measure(scanned(0.0), reference=scanned(0.0, seed=1), rig=cf.read_rig(write("scanner.toml", CROSSED)))
    with pytest.raises(cf.CaptureError, match="scanner's heights"):
        cf.measure(interfered(FIGURE_NM), rig=fizeau, subtract=plate)
    real, imag = 2 * ndimage.gaussian_filter(rng.standard_normal((2, *SHAPE)), 0.7, axes=(1, 2))
    speckle = record(0.08 * abs((real + 1j * imag) * np.exp(1j * equal(4))[:, None, None] + 1) ** 2)
    with pytest.raises(cf.CaptureError, match="--reference"):
        cf.measure(speckle, steps="equal", subtract=cf.measure(speckle, steps="equal"))


def test_a_spherical_standard_must_not_be_nulled_like_the_paraboloid(here):
    own_nm, paraboloid_nm = 60 * RADII**4 + 15 * RIGHT * UP, -1e6 * (50 * RADII) ** 4 / (8 * 1200**3)
    sphere = FIZEAU + "radius_mm = 1200\n"
    nulled = sphere + 'conic = -1\nknown_negative = "spherical"\n'

    def measured(surface_nm, text, way=1, **options):
        frames = interfered(surface_nm + own_nm, way * equal(5))
        return cf.measure(frames, rig=cf.read_rig(write("rig.toml", text)), denoise=False, **options)

    for error in (measured(0, sphere), measured(paraboloid_nm, nulled)):
        assert cf.statistics(measured(paraboloid_nm, nulled, subtract=error).surface).rms_mm < 2e-6
    wrong = measured(0, sphere + "conic = -1")
    cf.export(wrong.surface, "error.dat")
    for error in (wrong, cf.read_surface("error.dat")):
        with pytest.raises(cf.CaptureError, match="no `conic`"):
            measured(paraboloid_nm, nulled, subtract=error)
    with pytest.raises(cf.CaptureError, match="beam_separation_mm in both"):
        measured(paraboloid_nm, nulled + "beam_separation_mm = 14", subtract=measured(0, sphere))
    with pytest.raises(cf.CaptureError, match="--flip"):
        measured(paraboloid_nm, nulled, -1, subtract=measured(0, sphere, -1))
    flipped = measured(paraboloid_nm, nulled, -1, flip=True, subtract=measured(0, sphere, -1, flip=True))
    assert cf.statistics(flipped.surface).rms_mm < 2e-6


def test_a_mean_knows_a_step_better_than_one_result_unless_the_air_moved(here, rng):
    rig = cf.read_rig(write("rig.toml", CROSSED + "height_range_mm = [-2, 20]"))
    plane = cf.measure(scanned(0.0, 0.5, seed=9), denoise=False)

    def sigmas(air_mm):
        airs = air_mm * ndimage.gaussian_filter(rng.standard_normal((4, *SHAPE)), 20, axes=(1, 2), mode="wrap") * 70
        captures = [scanned(3 * BLOCK + air, 4, seed) for seed, air in enumerate(airs)]
        results = [cf.measure(frames, rig=rig, reference=plane, denoise=False) for frames in captures]
        top = ndimage.binary_erosion(BLOCK, iterations=4)
        return [cf.step_height(one.surface, top, Y < 40).sigma_mm for one in (results[0], cf.average(results))]

    one, mean = sigmas(0)
    assert mean < one and sigmas(0.1)[1] > 0.1 / 2


def test_a_batchs_folder_with_older_results_is_not_averaged_unasked(fizeau):
    for seed in range(3):
        save(f"shots/{seed}", interfered(FIGURE_NM, seed=seed))
    for inputs, status in (("shots", 0), ("shots/0 shots/1", 1)):
        command(f"batch {inputs} --rig rig.toml --no-report --no-denoise --workers 1 -o runs")
        assert (told := command("average runs --no-report -o mean")).exit_code == status
    assert "another part: 2." in " ".join(told.stderr.split())
    assert command("average runs/0 runs/1 runs/2 --no-report -o mean").exit_code == 0
