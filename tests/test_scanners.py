"""Two cameras, several exposures and a Gray code alone each give the true surface, with an honest sigma."""

import csv
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation
from shell import command

import clearfringe as cf
from clearfringe.geometry import CameraProjector, Lens, TwoCameras
from clearfringe.geometry.matching import resample
from clearfringe.io.pairs import pair_by_name
from clearfringe.results import Flag, Sequence
from clearfringe.results.sequence import Black, Fringes, Gray, White
from clearfringe.simulation import Camera, pattern_light

FIRST = Lens((160, 120), (400.0, 401.0), (81.0, 58.0), (-0.2, 0.1, 1e-3, -1e-3))
SECOND = Lens((176, 128), (380.0, 380.0), (85.0, 66.0), (0.15, 0.0, 0.0, 1e-3))
PROJECTOR = Lens((512, 256), (700.0, 500.0), (256.0, 128.0))
FRINGES = Sequence((Fringes(fringes=(1, 5, 20), steps=4),), PROJECTOR.size_px)


def standing(at_mm, roll_deg=0):
    """The rotation and translation of a device there, that looks at the part."""
    aim = Rotation.align_vectors([0, 0, 1], np.subtract([0, 0, 500], at_mm))[0]
    rotation = (Rotation.from_euler("z", roll_deg, degrees=True) * aim).as_matrix()
    return rotation, -rotation @ at_mm


HOME, LAMP = (np.eye(3), np.zeros(3)), standing([60, 0, 0])
SCANNER = CameraProjector(*LAMP, FIRST, PROJECTOR)


def points_seen(lens, pose, step_mm=0):
    """Of a wall with a bump. Its half at X > 20 stands back by `step_mm`."""
    rays = np.dstack([*lens.rays((0, 0, *lens.size_px)), np.ones(lens.size_px[::-1])]) @ pose[0]
    centre, halves = -pose[0].T @ pose[1], []
    for wall in (500, 500 + step_mm):
        depth = wall
        for _ in range(20):
            points = centre + rays * ((depth - centre[2]) / rays[..., 2])[..., None]
            depth = wall - 15 * np.exp(-((points[..., 0] + 30) ** 2 + points[..., 1] ** 2) / 1500)
        halves.append(points)
    return np.where(halves[0][..., :1] < 20, *halves)


def light_on(points, sequence=FRINGES):
    column, row = np.moveaxis(PROJECTOR.pixels_of(points @ LAMP[0].T + LAMP[1]), 2, 0)
    return 0.08 + 0.8 * np.array(list(pattern_light(sequence, column, row)))


def record(light, seed=0):
    return Camera(read_noise=1.5 / 255).record(light, np.random.default_rng(seed))


def in_sigmas(surface, points):
    return ((surface.z_mm - points[..., 2]) / surface.sigma_mm)[surface.valid]


@cache
def two_views(at_mm=(120, 5, 10), roll_deg=3, step_mm=0, sequence=FRINGES):
    pose = standing(at_mm, roll_deg)
    views = points_seen(FIRST, HOME, step_mm), points_seen(SECOND, pose, step_mm)
    first, second = (record(light_on(points, sequence), seed) for seed, points in enumerate(views))
    return views[0], first, second, TwoCameras(*pose, FIRST, SECOND)


BOTH = Sequence((*FRINGES.blocks, Fringes("rows", (1, 4, 12), steps=4)), PROJECTOR.size_px)


@pytest.mark.parametrize(
    ("at_mm", "roll_deg", "sequence"), [((120, 5, 10), 3, FRINGES), ((-90, 0, 0), 180, FRINGES), ((0, 100, 0), 0, BOTH)]
)
def test_two_cameras_find_the_surface_however_they_stand(at_mm, roll_deg, sequence):
    points, first, second, rig = two_views(at_mm, roll_deg, 0, sequence)
    surface = cf.measure(first, second=second, sequence=sequence, rig=rig, denoise=False).surface
    assert surface.valid[4:-4, 4:-4].mean() > 0.99 and 0.9 < in_sigmas(surface, points).std() < 1.1
    assert np.nanmax(abs(np.dstack([surface.x_mm, surface.y_mm]) - points[..., :2])) < 0.2


def test_what_only_one_camera_sees_or_sees_twice_gets_no_depth():
    points, first, second, rig = two_views((-120, 0, 0), 0, 60)
    second = second.copy()
    second[:, 10:30, 10:30] = second[:, 10:30, 50:70]  # as in a mirror
    surface = cf.measure(first, second=second, sequence=FRINGES, rig=rig, denoise=False).surface
    assert abs(in_sigmas(surface, points)).max() < 6 and surface.valid.mean() > 0.75
    assert (surface.flags[50:70, 98:104] & Flag.UNMATCHED).all()


def test_two_cameras_refuse_what_cannot_be_matched():
    _, first, second, rig = two_views()
    _, below, beside, upright = two_views((0, 100, 0), 0, 0, BOTH)
    for options, cause in (
        ({"second": None}, "--second"),
        ({"rig": SCANNER}, "two-cameras"),
        ({"second": first // 2}, "second camera: The rig is for frames of 176 x 128"),
        ({"second": second[:, :, ::-1]}, "the other way in the second"),
        ({"frames": below[:12], "second": beside[:12], "rig": upright}, "other direction"),
        ({"frames": first[8:], "second": second[8:], "sequence": None}, "absolute phase"),
    ):
        with pytest.raises(cf.CaptureError, match=cause):
            cf.measure(
                **{"frames": first, "second": second, "rig": rig, "sequence": FRINGES, "denoise": False} | options
            )


def test_swapped_captures_are_noticed_by_the_parts_texture():
    pose, twin = standing((120, 0, 0)), FIRST.__replace__(centre_px=(81.0, 59.5))
    views = points_seen(FIRST, HOME), points_seen(twin, pose)
    first, second = (
        record(light_on(at) * (0.8 + 0.2 * np.sin(at[..., 0] / 3) * np.sin(at[..., 1] / 2.5))) for at in views
    )
    options = {"sequence": FRINGES, "rig": TwoCameras(*pose, FIRST, twin), "denoise": False}
    assert cf.measure(first, second=second, **options).valid.mean() > 0.8
    with pytest.raises(cf.CaptureError, match="swap them"):
        cf.measure(second, second=first, **options)
    with pytest.raises(cf.CaptureError, match="the same frames"):
        cf.measure(first, second=first.copy(), **options)
    with pytest.raises(cf.CaptureError, match="copies of them"):
        cf.measure(first, second=[cv2.imdecode(cv2.imencode(".jpg", frame)[1], 0) for frame in first], **options)


@cache
def printed(at_mm, seed=0, glint_mm=None):
    """The frames of a camera like the first, of a wall with a random print."""
    at = points_seen(FIRST, standing(at_mm))
    ink = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(300, 300)), 3)
    shade = 0.7 + ndimage.map_coordinates(ink, [at[..., 1] + 150, at[..., 0] + 150], order=1)
    if glint_mm is not None:  # beads in place of the print
        shade = 0.5 + 0.6 * np.exp(-np.sum(((at[..., :2] + glint_mm) % 40 - 20) ** 2, axis=2) / 30)
    return record(light_on(at) * shade)


TOED_IN = {"sequence": FRINGES, "rig": TwoCameras(*standing((150, 0, 0)), FIRST, FIRST), "denoise": False}


def test_toed_in_cameras_notice_a_swap_and_another_part():
    first, second = printed((0, 0, 0)), printed((150, 0, 0))
    assert cf.measure(first, second=second, **TOED_IN).valid.mean() > 0.8
    for ours, theirs, cause in (
        (second, first, "swap them"),
        (first, printed((150, 0, 0), seed=1), "different marks"),
        (first, second[:, ::-1], "different marks"),
    ):
        with pytest.raises(cf.CaptureError, match=cause):
            cf.measure(ours, second=theirs, **TOED_IN)


def test_a_glossy_part_may_look_different_to_each_camera():
    glossy = TOED_IN | {"rig": TOED_IN["rig"].__replace__(glossy=True)}
    assert cf.measure(printed((0, 0, 0)), second=printed((150, 0, 0), seed=1), **glossy).valid.mean() > 0.8


def test_glints_that_each_camera_sees_elsewhere_are_no_other_part():
    first, second = printed((0, 0, 0), glint_mm=0), printed((150, 0, 0), glint_mm=8)
    assert cf.measure(first, second=second, **TOED_IN).valid.mean() > 0.8


@pytest.mark.parametrize("cut", ["mask", "region", "both regions"])
def test_a_mask_or_a_region_does_not_hide_that_the_captures_are_swapped(cut, here):
    pose, twin = standing((120, 0, 0)), FIRST.__replace__(centre_px=(81.0, 59.5))
    for name, at in {"first": points_seen(FIRST, HOME), "second": points_seen(twin, pose)}.items():
        marks = np.sin(at[..., 0] / 3) * np.sin(at[..., 1] / 2.5) * (np.hypot(at[..., 0], at[..., 1]) > 45)
        np.save(name, record(light_on(at) * (0.8 + 0.2 * marks)))  # the middle is plain
    keep = np.pad(np.ones((30, 30), bool), ((45,), (65,))) if cut == "mask" else None
    regions = None if cut == "mask" else (65, 45, 30, 30), (45, 35, 70, 50) if cut == "both regions" else None

    def measured(*names):
        ours, theirs = (cf.read_capture(f"{name}.npy", region=one) for name, one in zip(names, regions, strict=True))
        rig = TwoCameras(*pose, FIRST, twin)
        return cf.measure(ours, second=theirs, sequence=FRINGES, rig=rig, mask=keep, denoise=False)

    assert 485 < np.nanmedian(measured("first", "second").surface.z_mm) < 500
    with pytest.raises(cf.CaptureError, match="swap them"):
        measured("second", "first")


def test_two_cameras_need_declared_steps_where_the_counts_cannot_tell_the_first():
    fringes = Fringes(fringes=(1, 5, 25), steps=4)
    points, first, second, rig = two_views(sequence=Sequence((fringes,), PROJECTOR.size_px))
    options = {"fringes": (1, 5, 25), "rig": rig, "denoise": False}
    late = np.roll(second.reshape(3, 4, *second.shape[1:]), -1, axis=1).reshape(second.shape)
    with pytest.raises(cf.CaptureError, match="Declare the steps"):
        cf.measure(first, second=late, **options)
    assert in_sigmas(cf.measure(first, second=second, steps=fringes.angles, **options).surface, points).std() < 1.1


@pytest.mark.parametrize(("half_width_mm", "depth_mm"), [(2, 400), (3, 400), (2, 450), (15, 450)])
def test_an_edge_offers_no_match_to_the_points_beside_it(half_width_mm, depth_mm):
    """A bar before a wall, with the projector near the first camera."""
    x, views = np.arange(-60.0, 60) + np.zeros((40, 1)), []
    for seed, (camera_mm, shift) in enumerate([(0, 0), (60, 60)]):
        ray = (x - shift) / 500
        z = np.where(abs(camera_mm + ray * depth_mm) < half_width_mm, depth_mm, 500)
        beam = (camera_mm + ray * z - 10) / z
        lit = (z < 500) | (abs(10 + beam * depth_mm) >= half_width_mm)
        light = [0.4 + 0.3 * np.cos(2 * np.pi * (n * (0.5 + beam / 0.9) + k / 4)) for n in (1, 6, 36) for k in range(4)]
        views.append((z, record(ndimage.gaussian_filter(0.04 + lit * light, (0, 0.6, 0.6)), seed)))
    lenses = (Lens((120, 40), (500.0, 500.0), (centre, 20.0)) for centre in (60.0, 120.0))
    (z, first), (_, second) = views
    rig = TwoCameras(np.eye(3), (-60, 0, 0), *lenses)
    surface = cf.measure(first, second=second, fringes=(1, 6, 36), rig=rig, denoise=False).surface
    assert np.mean(abs(surface.z_mm - z) > 6 * surface.sigma_mm) < 0.002 and surface.valid.mean() > 0.65


def test_resampling_is_bilinear_and_stops_at_cliffs():
    rng = np.random.default_rng(0)
    values, places = rng.random((9, 9)) + 10 * (np.arange(9) > 4), rng.uniform(0, 8, (5, 40, 2))
    expected = ndimage.map_coordinates(values, [places[..., 1], places[..., 0]], order=1)
    expected[places[..., 0].astype(int) == 4] = np.nan
    np.testing.assert_allclose(resample(values, places, cliff=2), expected, atol=1e-5)


def test_a_batch_pairs_captures_by_name_and_opencvs_two_files_give_the_rig(here):
    points, first, second, rig = two_views()
    lenses = {"M1": FIRST.matrix, "D1": FIRST.coefficients, "M2": SECOND.matrix, "D2": SECOND.coefficients}
    for file, matrices in {"in.yml": lenses, "ex.yml": {"R": rig.rotation, "T": rig.translation_mm}}.items():
        storage = cv2.FileStorage(file, cv2.FILE_STORAGE_WRITE)
        for name, matrix in matrices.items():
            storage.write(name, np.atleast_2d(matrix))
        storage.release()
    (here / "rig.toml").write_text(
        'kind = "opencv"\nfile = ["in.yml", "ex.yml"]\nunit_mm = 1\ncamera = ["M1", "D1"]\npose = ["R", "T"]\n'
        'second_camera = ["M2", "D2"]\ncamera_px = [160, 120]\nsecond_camera_px = [176, 128]\n'
    )
    for name, frames in {"l1": first, "l2": first, "l3": first, "r1": second, "r3": second}.items():
        np.save(name, frames)
    command(
        "batch 'l?.npy' --second 'r?.npy' --rig rig.toml --fringes 1,5,20 --no-denoise --no-report --workers 1 -o out"
    )
    with (here / "out/results.csv").open(encoding="utf-8-sig") as table:
        verdicts = {name: verdict for name, verdict, *_ in list(csv.reader(table))[1:]}
    assert verdicts == {"l1": "measured", "l2": "could not measure", "l3": "measured"}
    assert in_sigmas(cf.load("out/l3").surface, points).std() < 1.1


def test_names_pair_by_what_tells_them_apart():
    left, right = ([Path(f"run2/{part}/cam{side}") for part in parts] for side, parts in ((1, "abc"), (2, "ca")))
    assert pair_by_name(left, right) == {left[0]: right[1], left[2]: right[0]}
    with pytest.raises(cf.CaptureError, match="both cameras"):
        pair_by_name(left, left)


@pytest.mark.parametrize("sequence", [FRINGES, Sequence((Fringes(fringes=16, steps=4), Gray(5)), PROJECTOR.size_px)])
def test_exposures_in_any_order_cover_what_none_does_alone(sequence):
    points = points_seen(FIRST, HOME)
    light = light_on(points, sequence) * np.geomspace(1, 0.01, 120)[:, None]
    shots = [record(time * light, seed) for seed, time in enumerate((6, 1, 0, 36))]
    result = cf.measure(np.concatenate(shots), sequence=sequence, exposures=4, rig=SCANNER, denoise=False)
    assert result.valid.mean() > 0.98 and in_sigmas(result.surface, points).std() == pytest.approx(1, abs=0.15)
    assert np.nanquantile(result.sigma, 0.95) < 0.05 and result.finding(cf.Cause.EXPOSURE_LEFT_OUT).facts["number"] == 3


def test_exposures_of_a_part_that_moved_are_refused():
    light = light_on(points_seen(FIRST, HOME))
    with pytest.raises(cf.CaptureError, match="keep the part still"):
        cf.measure(record(np.concatenate([light, np.roll(light, 1, axis=2) / 2])), sequence=FRINGES, exposures=2)


CODES = Sequence((Gray(9, inverse=True), Gray(8, "rows", inverse=True), White(), Black()), PROJECTOR.size_px)


@pytest.mark.parametrize("blur_px", [0.4, 1.5])
def test_a_gray_code_alone_gives_a_surface_that_is_stored_whole(blur_px, here):
    points = points_seen(FIRST, HOME)
    light = ndimage.gaussian_filter(light_on(points, CODES), blur_px, axes=(1, 2))
    light[:, :20] = 0.05  # a shadow
    cf.write_rig("rig.toml", SCANNER), np.save("part", record(light))
    (here / "sequence.toml").write_bytes(cf.io.descriptions.as_toml(CODES))
    assert command("measure part.npy --rig rig.toml -o out").exit_code == 0
    result = cf.load("out")
    assert result.wrapped is None and not result.valid[:20].any() and result.valid[26:-4, 4:-4].mean() > 0.99
    assert 0.3 < in_sigmas(result.surface, points).std() < 1.2 and np.nanmedian(result.surface.sigma_mm) < 10 * blur_px


@pytest.mark.parametrize(("times", "moved_mm"), [((1, 8), 0), ((1, 8), 30), ((2.5,), 0)])
def test_clipping_and_movement_in_a_gray_code_alone_stay_within_sigma(times, moved_mm):
    sequence, points = Sequence((White(), Black(), Gray(9)), PROJECTOR.size_px), points_seen(FIRST, HOME)
    paint = np.where(np.arange(120) < 80, 1, 0.12)[:, None]
    places = points, points * (1 + moved_mm / 500)
    light = [time * paint * light_on(at, sequence) for time, at in zip(times, places, strict=False)]
    frames = record(ndimage.gaussian_filter(np.concatenate(light), 0.6, axes=(1, 2)))
    result = cf.measure(frames, sequence=sequence, exposures=len(times), rig=SCANNER)
    assert result.valid.mean() > 0.85 and np.mean(abs(in_sigmas(result.surface, points)) < 3) > 0.99


@pytest.mark.parametrize("options", [{"projector_px": (400, 256)}, {}])
def test_cells_under_a_projector_pixel_are_refused(options):
    rig = SCANNER.__replace__(projector=PROJECTOR.__replace__(size_px=(400, 256)))
    with pytest.raises(cf.CaptureError, match="cell_px"):
        cf.measure(np.zeros((18, 120, 160)), sequence=Sequence((Gray(9, inverse=True),), **options), rig=rig)


def test_a_gray_code_that_is_not_the_one_described_is_refused():
    frames = record(light_on(points_seen(FIRST, HOME), CODES))
    for wrong in (255 - frames, np.concatenate([frames[17::-1], frames[18:]])):
        with pytest.raises(cf.CaptureError, match="do not read as this Gray code"):
            cf.measure(wrong, sequence=CODES)


@pytest.mark.parametrize("pattern", range(2, 9))
def test_a_gray_pattern_that_is_swapped_with_its_inverse_is_refused(pattern):
    frames = record(light_on(points_seen(FIRST, HOME), CODES))
    pair = np.array([2 * pattern - 2, 2 * pattern - 1])
    frames[pair] = frames[pair[::-1]]
    with pytest.raises(cf.CaptureError, match="order"):
        cf.measure(frames, sequence=CODES)


def test_a_far_background_is_kept_and_a_reflection_is_not():
    points = points_seen(FIRST, HOME)
    points[:8, 60:100] *= 1.6  # seen through a hole
    light = light_on(points)
    light[:, 50:70, 120:140] = 0.4 * light[:, 50:70, 90:110]
    surface = cf.measure(record(light), sequence=FRINGES, rig=SCANNER, denoise=False).surface
    assert not surface.valid[50:70, 120:140].any() and surface.valid[50:70, 90:110].all()
    np.testing.assert_allclose(surface.z_mm[2:6, 64:96], points[2:6, 64:96, 2], atol=5)
