"""Lengths are right, carry an honest sigma, and are never a guess."""

import gc

import cv2
import numpy as np
import pytest
import scanner
from benches import BLOCK, BUMP, CROSSED, FIZEAU, RADII, RIGHT, TURN_MM, UP, interfered, scanned
from optics import X, Y, equal, rms
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.results import Capture, View

pytestmark = pytest.mark.usefixtures("here")

PLANE = scanned(0.0, seed=9)
WANDERING = np.radians([0, 100, 40, 220, 130, 300, 250])
COMA = 40 * np.sqrt(8) * (3 * RADII**2 - 2) * RIGHT
SPHERICAL = np.sqrt(5) * (6 * RADII**4 - 6 * RADII**2 + 1)


def rig(text):
    return cf.read_rig(write("rig.toml", text))


def heights(part, extra="", reference=PLANE, **options):
    return cf.measure(part, rig=rig(CROSSED + extra), reference=reference, **options)


@pytest.mark.parametrize("baseline", [180.0, -180.0])
def test_crossed_axes_give_the_height_with_an_honest_sigma(baseline):
    truth, text = BUMP + 2 * BLOCK, CROSSED.replace("180.0", str(baseline)) + "height_range_mm = [-2, 20]"
    surface = cf.measure(
        scanned(truth, 4, baseline=baseline), rig=rig(text), reference=scanned(0.0, 4, 1), denoise=False
    ).surface
    assert surface.valid.all() and rms((surface.z_mm - truth) / surface.sigma_mm) == pytest.approx(1, abs=0.07)


def test_the_cloud_is_right_handed_without_perspective_and_a_crop_keeps_its_place():
    whole = heights(scanned(BUMP)).surface
    np.testing.assert_allclose(whole.x_mm, 0.5 * (X - 99.5) * (1 - BUMP / 650), atol=0.02)
    np.testing.assert_allclose(whole.y_mm, 0.5 * (79.5 - Y) * (1 - BUMP / 650), atol=0.02)
    crop = Capture(scanned(BUMP)[:, 20:150, 70:], [], View((200, 160), (70, 20, 130, 130)))
    np.testing.assert_allclose(heights(crop).surface.x_mm, whole.x_mm[20:150, 70:], atol=0.02)


@pytest.mark.parametrize("truth", [30 + 0 * X, 10 + 0.2 * X, TURN_MM - 1e-3 * ((X - 100) ** 2 + (Y - 80) ** 2)])
def test_a_part_that_hides_the_plane_is_refused(truth):
    with pytest.raises(cf.CaptureError, match="No height can be settled"):
        heights(scanned(truth))


@pytest.mark.parametrize(
    ("truth", "limits"), [(30 + 0 * X, [20, 40]), (10 + 0.2 * X, [5, 55]), (20.0 * BLOCK, [-2, 23])]
)
def test_a_range_that_leaves_one_choice_settles_the_turns(truth, limits):
    surface = heights(scanned(truth), f"height_range_mm = {limits}").surface
    assert surface.valid.mean() > 0.99 and np.nanquantile(abs(surface.z_mm - truth), 0.999) < 0.5


@pytest.mark.parametrize("width", [8, 20, 55])
@pytest.mark.parametrize("top", [20, 30, 45, 70])
def test_a_wedge_whose_edge_grows_through_whole_turns_is_right_or_dropped(top, width):
    truth = top * (X - 30) / 140 * ((abs(X - 100) < 70) & (abs(Y - 80) < width))
    surface = heights(scanned(truth, 3)).surface
    assert np.count_nonzero(abs(surface.z_mm - truth) > 5) <= 3 and surface.valid.mean() > (0.9 if top == 20 else 0.15)


def test_a_block_whose_edge_could_be_a_turn_off_gets_no_height_until_more_frequencies_settle_it():
    result = heights(scanned(19.0 * BLOCK))
    assert (result.flags[BLOCK] == cf.Flag.NO_HEIGHT | cf.Flag.TURNS_UNKNOWN).all() and np.nanmax(
        abs(result.surface.z_mm)
    ) < 0.3
    assert np.isnan(result.phase[BLOCK]).all()
    for fringes in ((1, 4, 16), (4, 16)):
        part, plane = (scanned(truth, fringes=fringes) for truth in (19.0 * BLOCK, 0.0))
        surface = heights(part, reference=plane, fringes=fringes).surface
        assert surface.valid.mean() > 0.98 and np.nanmax(abs(surface.z_mm - 19 * BLOCK)) < 1


@pytest.mark.parametrize(
    ("part", "plane", "extra", "cause"),
    [
        (scanned(BUMP, steps=WANDERING), PLANE, "", "wander"),
        (scanned(BUMP, steps=-equal(4)), PLANE, "", "period or direction"),
        (scanned(BUMP, fringes=[12]), scanned(0.0, fringes=[12]), "", "21.3 pixels apart"),
        (scanned(BUMP), PLANE, "frame_px = [400, 320]", "400 x 320"),
        (scanned(BUMP), PLANE[:, :100], "", "reference is for frames of 200 x 100"),
        (scanned(BUMP), None, "", "--reference"),
    ],
)
def test_captures_that_do_not_fit_the_rig_are_refused(part, plane, extra, cause):
    with pytest.raises(cf.CaptureError, match=cause):
        heights(part, extra, plane)


def test_planes_at_known_heights_calibrate_each_pixel(here):
    def warped(height, seed):
        return scanned(height + 3 * np.sin(X / 60) * (1 + height / 100), 1, seed, (1, 4, 16))

    for height in (0, 5, 12, 20, 24):
        save(f"planes/{height}", warped(float(height), height))
    line = "calibrate planes planes --fringes 1,4,16 --pixel-mm 0.5 --distance-mm 650 -o rig.toml --heights-mm"
    assert "do not fit" in command(f"{line} 0,5,14,20,24").stderr and not (here / "rig.toml").exists()
    run = command(f"{line} 0,5,12,20,24")
    assert run.exit_code == 0 and len(run.stdout.splitlines()) == 7
    assert "--overwrite" in command(f"{line} 0,5,12,20,24").stderr
    made, frames = cf.read_rig("rig.toml"), warped(BUMP, 50)
    for surface in (cf.measure(frames, fringes=(1, 4, 16), rig=made).surface, cf.measure(frames[8:], rig=made).surface):
        assert surface.valid.mean() > 0.98 and rms(surface.z_mm - BUMP) < 0.02
    assert not cf.measure(warped(3 * BUMP, 51), fringes=(1, 4, 16), rig=made).valid[
        80, 130
    ]  # above what was calibrated


@pytest.mark.parametrize("sequence", [scanner.COLUMNS, scanner.BOTH])
def test_triangulation_undoes_both_lenses(sequence):
    depth = scanner.plane(505, (8, -10, 0))
    surface = cf.measure(scanner.capture(depth, sequence), sequence=sequence, rig=scanner.RIG, denoise=False).surface
    assert surface.valid.mean() > 0.99 and rms((surface.z_mm - depth) / surface.sigma_mm) == pytest.approx(1, abs=0.06)
    points = np.dstack([surface.x_mm, surface.y_mm, surface.z_mm])
    assert np.nanmax(abs(points / points[..., 2:] - scanner.rays())) < 1e-6


def test_a_scanner_refuses_what_would_give_a_false_cloud():
    frames, moved = (
        scanner.capture(scanner.plane(500), scanner.BOTH),
        scanner.RIG.__replace__(translation_mm=tuple(np.add(scanner.TRANSLATION, [0, 4, 0]))),
    )
    for options, cause in (
        ({"frames": frames[8:12]}, "absolute phase"),
        ({"frames": frames[:12], "fringes": (1, 7, 40), "steps": "equal", "flip": True}, "other way"),
        ({"frames": frames[12:], "fringes": (1, 6, 30)}, "other direction"),
        ({"frames": frames[:12, :400], "fringes": (1, 7, 40)}, "640 x 480"),
        ({"frames": frames, "sequence": scanner.BOTH, "rig": moved}, "has moved"),
    ):
        with pytest.raises(cf.CaptureError, match=cause):
            cf.measure(**{"rig": scanner.RIG, "denoise": False} | options)


@pytest.mark.parametrize("suffix", ["yml", "xml"])
def test_opencvs_files_give_the_same_rig(suffix):
    storage = cv2.FileStorage(f"stereo.{suffix}", cv2.FILE_STORAGE_WRITE)
    for n, lens in enumerate((scanner.CAMERA, scanner.PROJECTOR), 1):
        storage.write(f"K{n}", scanner.matrix(lens))
        storage.write(f"D{n}", np.array([lens.distortion]))
    storage.write("R", scanner.ROTATION)
    storage.write("T", scanner.TRANSLATION[:, None] / 1000)
    storage.release()
    text = (
        f'kind = "opencv"\nfile = "stereo.{suffix}"\nunit_mm = 1000\ncamera = ["K1", "D1"]\nprojector = ["K2", "D2"]\n'
    )
    text += 'pose = ["R", "T"]\ncamera_px = [640, 480]\nprojector_px = [800, 600]\n'
    found = rig(text)
    assert (found.camera, found.projector) == (scanner.CAMERA, scanner.PROJECTOR)
    np.testing.assert_allclose(found.translation_mm, scanner.TRANSLATION)
    with pytest.raises(cf.CaptureError, match=r"no `M1`.*K1 \(3, 3\)"):
        rig(text.replace('"K1"', '"M1"'))
    with pytest.raises(cf.CaptureError, match="only for two cameras"):
        rig(text + "glossy = true")
    with pytest.raises(cf.CaptureError, match=r"unit.*K1, D1"):
        cf.read_rig(f"stereo.{suffix}")


@pytest.mark.parametrize(("extra", "passes"), [("", 1), ("reflections = 2\nangle_deg = 45", 2**0.5)])
def test_an_interferometer_gives_zernike_terms_in_nanometres(extra, passes):
    surface = cf.measure(interfered(COMA - 25 * SPHERICAL, passes=passes), rig=rig(FIZEAU + extra)).surface
    terms = {term.name: term.rms_nm for term in cf.zernike(surface)}
    assert (terms.pop("coma x"), terms.pop("spherical")) == pytest.approx((40, -25), abs=1)
    assert max(map(abs, terms.values())) < 1 and surface.pupil[:3] == pytest.approx((104.3, 78.6, 72), abs=0.4)
    assert (surface.x_mm[40, 140], surface.y_mm[40, 140]) == pytest.approx(
        (50 * RIGHT[40, 140], 50 * UP[40, 140]), abs=0.3
    )


def test_a_perfect_paraboloid_nulls_whichever_way_its_steps_wander():
    departure_nm = -1e6 * (50 * RADII) ** 4 / (8 * 1200**3)
    text = FIZEAU + "radius_mm = 1200\nconic = -1\nobstruction = 0.2\npupil_px = [104.3, 78.6, 72]\n"
    for sign in (1, -1):
        frames = interfered(departure_nm + 300 * RADII**2, sign * WANDERING)
        with pytest.raises(cf.CaptureError, match="known_negative"):
            cf.measure(frames, rig=rig(text))
        surface = cf.measure(frames, rig=rig(text + 'known_negative = "spherical"')).surface
        assert cf.statistics(surface).rms_mm < 1e-6 and not surface.valid[RADII < 0.19].any()
    with pytest.raises(cf.CaptureError, match="too little"):
        cf.measure(frames, rig=rig(text + 'known_positive = "coma x"'))
    gc.collect()  # which some of msgspec's unions do not survive


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CROSSED.replace("distance", "distanse"), "unknown key `distanse_mm`. Did you mean `distance_mm`"),
        (CROSSED.replace("period_mm = 8.0", ""), "missing key `period_mm`"),
        (CROSSED.replace("8.0", "8,0"), "line 3.*'period_mm = 8,0'"),
        (CROSSED.replace("8.0", '"8 mm"'), "period_mm: Expected `float`"),
        (CROSSED.replace("0.5", "-0.5"), "pixel_mm"),
        (CROSSED.replace("180.0", "nan"), "baseline_mm"),
        (CROSSED + "height_range_mm = [5, -5]", "height_range_mm"),
        (CROSSED + "format = 2", "format 2"),
        ('kind = "fizeau"', "one of crossed-axes"),
        (FIZEAU.replace("632.8", "0.6328"), "wavelength_nm"),
        (FIZEAU + 'remove = ["power"]', "remove 1.*power"),
        (FIZEAU + "conic = -1", "radius_mm"),
    ],
)
def test_a_mistake_in_a_rig_file_is_named(text, cause):
    with pytest.raises(cf.CaptureError, match=f"rig.toml: .*{cause}"):
        rig(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rig_file_as_windows_saves_it_is_the_same_rig(encoding, here):
    (here / "saved.toml").write_text(f"# Prüfstand, 20 °C, ±5 µm\n{CROSSED}", encoding, newline="\r\n")
    assert cf.read_rig("saved.toml") == rig(CROSSED)


def test_a_result_without_a_rig_leaves_no_old_heights_behind(here):
    save("part", scanned(BUMP)), save("plane", PLANE), rig(CROSSED)
    assert command("measure part --rig rig.toml --reference plane -o out").exit_code == 0
    assert summary("out")["surface"]["z_range_mm"] == pytest.approx([0, 12], abs=0.2)
    assert command("measure part --no-report -o out").exit_code == 0
    assert {file.name for file in here.glob("out/[!.]*")} == {*summary("out")["files"], "summary.json"}
    assert not {"height.tif", "cloud.ply", "report.html"} & set(summary("out")["files"])


def test_a_null_needs_its_pupil_stated_where_a_bright_ring_could_be_the_mirrors_rim():
    ring = (RADII > 1) & (RADII < 1.08)
    frames = np.where(ring, 115, interfered(0 * X)).astype(np.uint8)
    with pytest.raises(cf.CaptureError, match=r"pupil_px = \[.*, 77\.\d\] .* otherwise \[.*, 72\."):
        cf.measure(frames, rig=rig(FIZEAU + "radius_mm = 1200\nconic = -1"), denoise=False)


def test_a_part_of_a_mirror_gives_no_strehl_ratio_of_the_whole():
    halved = np.where(abs(RIGHT) < 0.05, 13, interfered(0 * X)).astype(np.uint8)
    surface = cf.measure(halved, rig=rig(FIZEAU + "pupil_px = [104.3, 78.6, 72]"), denoise=False).surface
    assert cf.statistics(surface).strehl is None and cf.statistics(surface, surface.valid).strehl > 0.99
