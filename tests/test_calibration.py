"""Boards give a rig that measures true, that knows its own error, and that is refused where the poses leave it open."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import scanner
from scipy.spatial.transform import Rotation
from shell import command

import clearfringe as cf
from clearfringe import calibration
from clearfringe.calibration import Sighting
from clearfringe.geometry import CameraProjector
from clearfringe.io.descriptions import as_toml

CHESSBOARD = cf.Board(scanner.SQUARES, scanner.SQUARE_MM)
SIZES = scanner.CAMERA.size_px, scanner.PROJECTOR.size_px


def assert_it_measures_true(rig):
    def surface(depth):
        return cf.measure(scanner.capture(depth, seed=77), sequence=scanner.COLUMNS, rig=rig).surface

    ball = cf.fit_form(surface(scanner.sphere(np.array([20.0, -10, 530]), 50)), "sphere")
    plate = cf.statistics(cf.remove_form(surface(scanner.plane(505, (8, -10, 0)))))
    assert max(abs(2 * ball.radius_mm - 100), plate.trimmed_pv_mm) < scanner.FIELD_MM / 5000
    np.testing.assert_allclose(ball.centre_mm, [20, -10, 530], atol=0.15)


def test_the_command_calibrates_from_a_charuco_board_and_skips_what_is_none(here):
    (here / "poses").mkdir()
    (here / "poses/sequence.toml").write_bytes(as_toml(scanner.BOTH))
    for number, frames in enumerate(scanner.board_captures(scanner.charuco(), scanner.POSES[:7])):
        np.save(f"poses/pose{number}.npy", frames)
    np.save("poses/wall.npy", scanner.capture(scanner.plane(500), scanner.BOTH))
    np.save("poses/short.npy", frames[:5])
    board = "--squares 12x9 --square-mm 15 --markers 4X4_100 --marker-mm 9"
    run = command(f"calibrate boards poses {board} --no-denoise -o rig.toml")
    assert run.exit_code == 0 and "180 mm right of the camera" in run.stdout
    assert "wall.npy, skipped. No board" in run.stdout and "short.npy, skipped" in run.stdout
    assert_it_measures_true(cf.read_rig("rig.toml"))


def test_two_cameras_are_calibrated_from_pairs_and_a_refusal_leaves_its_page(here):
    turn, shift = Rotation.from_rotvec([0, 8, 1], degrees=True), np.array([-70.0, 2, 5])
    for number, (tilt, centre) in enumerate(scanner.POSES[1:6]):
        aside = (turn * Rotation.from_rotvec(tilt, degrees=True)).as_rotvec(degrees=True), turn.apply(centre) + shift
        for side, pose in {"left": (tilt, centre), "right": aside}.items():
            light = scanner.board(scanner.chessboard(), 0.25, pose[0], np.array(pose[1], float))[1]
            cv2.imwrite(f"{side}{number}.png", np.uint8(220 * cv2.GaussianBlur(light, (0, 0), 0.8)))
    board = "--squares 12x9 --square-mm 15 -o rig.toml"
    run = command(f"calibrate cameras 'left[0-3].png' 'right[0-2].png' {board}")
    assert run.exit_code == 1 and "In left3.png: The second camera has no picture" in run.output
    assert not (here / "rig.toml").exists() and "Refused" in (here / "rig.html").read_text("utf-8")

    assert command(f"calibrate cameras 'left*' 'right*' {board}").exit_code == 0
    np.testing.assert_allclose(cf.read_rig("rig.toml").translation_mm, shift, atol=0.5)
    assert (here / "rig.html").read_text("utf-8").count("<image") == 5

    pictures = cf.read_frames("left*")
    with pytest.raises(cf.CaptureError, match="same pictures"):
        cf.calibrate_cameras(zip(pictures[:, :, :-4], pictures[:, :, 4:], strict=True), CHESSBOARD)


def seen(points):
    """By the camera and by the projector, (M, 4)."""
    placings = (scanner.CAMERA, np.eye(3), np.zeros(3)), (scanner.PROJECTOR, scanner.ROTATION, scanner.TRANSLATION)
    return np.hstack([lens.pixels_of(points @ turn.T + shift) for lens, turn, shift in placings])


def on_the_board(board_mm, turn, centre, bow_mm=0.0):
    points = np.column_stack([board_mm, bow_mm * (board_mm[:, 0] / 75) ** 2])
    return Rotation.from_rotvec(turn, degrees=True).apply(points) + centre


def sightings(poses=scanner.POSES[:7], noise_px=0.05, bow_mm=0.0, seed=0):
    board, rng = CHESSBOARD.layout_mm - CHESSBOARD.layout_mm.mean(axis=0), np.random.default_rng(seed)
    exact = [seen(on_the_board(board, *pose, bow_mm)) for pose in poses]
    return [Sighting(f"pose {n}", SIZES, None, board, rng.normal(px, noise_px)) for n, px in enumerate(exact, 1)]


def calibrated(poses):
    return calibration.calibrate(poses, CHESSBOARD, CameraProjector)


def true_error_mm(estimate):
    """RMS over the working volume, after the best rigid move, by OpenCV's triangulation."""
    rig, points = estimate.rig, estimate.volume.points
    px = seen(points).reshape(-1, 2, 2).swapaxes(0, 1)[:, :, None].copy()
    lenses = rig.camera, rig.projector
    ideal = [cv2.undistortPoints(one, lens.matrix, lens.coefficients) for one, lens in zip(px, lenses, strict=True)]
    found = cv2.triangulatePoints(np.eye(3, 4), np.column_stack([rig.rotation, rig.translation_mm]), *ideal)
    found = (found[:3] / found[3]).T
    return Rotation.align_vectors(found - found.mean(axis=0), points - points.mean(axis=0))[1] / np.sqrt(len(points))


@pytest.mark.parametrize(("noise_px", "bow_mm"), [(0.03, 0), (0.2, 0), (0.05, 1)])
def test_the_stated_error_covers_the_true_one_and_a_bow_is_found(noise_px, bow_mm):
    estimate = calibrated(sightings(noise_px=noise_px, bow_mm=bow_mm)).estimate
    assert true_error_mm(estimate) < estimate.rig.calibrated.error_mm < 2 * noise_px
    assert estimate.board_pv_mm == pytest.approx(bow_mm, abs=0.03)


def test_poses_that_moved_are_skipped_and_a_smudged_mark_has_no_say():
    poses = sightings(scanner.POSES)
    poses[3].px[:, 2] += 3
    poses[5].px[:, 3] -= 2
    poses[0].px[7] += 5
    found = calibrated(poses)
    assert [pose.sighting.name for pose in found.poses if pose.sighting.fault] == ["pose 4", "pose 6"]
    assert found.accepted() and true_error_mm(found.estimate) < 0.06


def test_a_refusal_gives_every_reason_and_its_advice_mends_it():
    level = [((turn, 0, 0), (0, 0, 520 + 3 * turn)) for turn in (-2, 0, 2)]
    poses = [*sightings(level, 0.2), Sighting("dark", fault="No board was found.")]
    with pytest.raises(
        cf.CaptureError, match=r"4 poses or more.*too alike.*In dark: No board.*Add a pose at"
    ) as refusal:
        calibrated(poses).accepted()
    assert refusal.value.cause is cf.Cause.POOR_CALIBRATION

    level += [((0, 2, 0), (0, 0, 500))]
    poor, more = calibrated(sightings(level, 0.2)), []
    assert poor.objections
    for advice in poor.estimate.advice:
        turn = {"left": (0, -30, 0), "right": (0, 30, 0), "top": (30, 0, 0), "bottom": (-30, 0, 0)}[advice.nearer_edge]
        across, down = (
            (("right" in advice.place) - ("left" in advice.place)),
            ("bottom" in advice.place) - ("top" in advice.place),
        )
        more.append((turn, (50 * across, 35 * down, advice.distance_mm)))
    assert calibrated(sightings(level + more, 0.2)).accepted()


def drawn(board):
    """The picture of a board, at 4 pixels a millimetre."""
    if isinstance(board, cf.Board):
        return scanner.chessboard()
    centres = (4 * board.layout_mm).round().astype(int) + 60
    picture = np.full(centres.max(axis=0)[::-1] + 61, 255, np.uint8)
    for centre in centres.tolist():
        cv2.circle(picture, centre, 18, 0, -1, cv2.LINE_AA)
    return picture


@pytest.mark.parametrize(
    ("board", "inverted"),
    [(CHESSBOARD, False), (cf.DotGrid((9, 6), 15), True), (cf.DotGrid((4, 11), 30, asymmetric=True), False)],
    ids=str,
)
def test_marks_are_found_despite_perspective_and_uneven_light(board, inverted):
    turn, centre = (30, -20, 15), np.array([10.0, -5, 480])
    reflectance = scanner.board(drawn(board), 0.25, turn, centre)[1]
    light = cv2.GaussianBlur(1.15 - reflectance if inverted else reflectance, (0, 0), 0.8) * np.linspace(500, 1500, 640)
    marks = board.find(light)
    misses = [seen(on_the_board(sign * marks.board_mm, turn, centre))[:, :2] - marks.px for sign in (1, -1)]
    assert len(marks.px) == len(board.layout_mm) and min(np.sqrt(np.mean(miss**2)) for miss in misses) < 0.08


def test_the_rigs_error_is_stored_and_grows_beyond_the_boards(here):
    rig = calibrated(sightings(noise_px=0.2)).accepted()
    cf.write_rig("rig.toml", rig)
    assert cf.read_rig("rig.toml") == rig
    frames = scanner.capture(scanner.plane(500), noise=0.5)
    sigmas = [
        np.nanmedian(cf.measure(frames, sequence=scanner.COLUMNS, rig=one, denoise=False).surface.sigma_mm)
        for one in (rig, rig.__replace__(calibrated=rig.calibrated.__replace__(depth_mm=(350, 450))))
    ]
    np.testing.assert_allclose(sigmas, np.multiply([1, 4], rig.calibrated.error_mm), rtol=0.1)


def test_frames_of_two_sizes_are_refused():
    poses = sightings()
    with pytest.raises(cf.CaptureError, match="pose 3 differ in size"):
        calibrated([*poses[:2], replace(poses[2], sizes=((320, 240), SIZES[1])), *poses[3:]])
