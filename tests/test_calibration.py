"""A rig calibrated from rendered boards measures to one part in 5,000 of its field of view."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scanner
from shell import command

import clearfringe as cf
from clearfringe.io.descriptions import as_toml

CHESSBOARD = cf.Board(scanner.SQUARES, scanner.SQUARE_MM)


@cache
def poses():
    return [
        cf.measure(frames, sequence=scanner.BOTH, denoise=False)
        for frames in scanner.board_captures(scanner.chessboard())
    ]


def assert_it_measures_true(rig):
    def surface(depth):
        return cf.measure(scanner.capture(depth, seed=77), sequence=scanner.COLUMNS, rig=rig).surface

    ball = cf.fit_form(surface(scanner.sphere(np.array([20.0, -10, 530]), 50)), "sphere")
    plate = cf.statistics(cf.remove_form(surface(scanner.plane(505, (8, -10, 0)))))
    assert max(abs(2 * ball.radius_mm - 100), plate.trimmed_pv_mm) < scanner.FIELD_MM / 5000
    np.testing.assert_allclose(ball.centre_mm, [20, -10, 530], atol=0.15)


def test_a_chessboard_calibrates_camera_and_projector(here):
    rig, errors = cf.calibrate_boards(poses(), CHESSBOARD)
    assert len(errors) == 8 and max(max(error[1:]) for error in errors) < 0.05
    cf.write_rig("rig.toml", rig)
    assert cf.read_rig("rig.toml") == rig
    assert_it_measures_true(rig)


def test_the_command_calibrates_from_a_charuco_board(here):
    (here / "poses").mkdir()
    (here / "poses/sequence.toml").write_bytes(as_toml(scanner.BOTH))
    for number, frames in enumerate(scanner.board_captures(scanner.charuco())):
        np.save(f"poses/pose{number}.npy", frames)
    run = command("calibrate boards poses --squares 12x9 --square-mm 15 --markers 4X4_100 --marker-mm 9 -o rig.toml")
    assert run.exit_code == 0 and "pose7.npy" in run.stdout
    assert_it_measures_true(cf.read_rig("rig.toml"))


def rendered(*poses):
    captures = scanner.board_captures(scanner.chessboard(), poses)
    return [cf.measure(frames, sequence=scanner.BOTH, denoise=False) for frames in captures]


def with_a_slipped_board():
    return [
        replace(pose, phase_map=replace(pose.phase_map, phase=pose.phase + 0.5 * (number == 3)))
        for number, pose in enumerate(poses())
    ]


@pytest.mark.parametrize(
    ("make", "board", "advice"),
    [
        (lambda: poses()[:3], CHESSBOARD, "5 poses"),
        (poses, cf.Board((13, 10), 15), "In pose 1: No board of 13 x 10"),
        (lambda: [poses()[n] for n in (0, 1, 2, 1, 2)], CHESSBOARD, "tilts differ|do not determine"),
        (with_a_slipped_board, CHESSBOARD, "pose 4 worst"),
        (lambda: rendered(*((turn, (0, 0, 560)) for turn, _ in scanner.POSES[:5])), CHESSBOARD, "cover only"),
    ],
)
def test_a_poor_calibration_is_refused_with_advice(make, board, advice):
    with pytest.raises(cf.CaptureError, match=advice):
        cf.calibrate_boards(make(), board)
