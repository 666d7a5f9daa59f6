"""Real boards, each pose measured by a rig from the other five: python benchmarks/calibration.py DATA"""

import sys
from pathlib import Path

import cv2
import numpy as np

import clearfringe as cf
from clearfringe import calibration
from clearfringe.geometry import CameraProjector
from clearfringe.results import Sequence
from clearfringe.results.sequence import Fringes

BOARD = cf.Board((14, 10), 10)
SHOWN = Sequence(
    tuple(Fringes(codes, (16, 1), steps_deg=(0, -120, -240)) for codes in ("columns", "rows")), (1824, 1140)
)


def triangulated(rig, px):
    views = zip((px[:, None, :2], px[:, None, 2:]), (rig.camera, rig.projector), strict=True)
    ideal = [cv2.undistortPoints(seen.copy(), lens.matrix, lens.coefficients) for seen, lens in views]
    points = cv2.triangulatePoints(np.eye(3, 4), np.column_stack([rig.rotation, rig.translation_mm]), *ideal)
    return (points[:3] / points[3]).T


def main(data):
    folders = sorted(Path(data, "boards/poses").iterdir())
    poses = [
        calibration.sight_lit(BOARD, cf.measure(cf.read_frames(folder), sequence=SHOWN, denoise=False), folder.name)
        for folder in folders
    ]
    print("| Left out | Stated error, mm | Error of 120 mm |\n| --- | --: | --: |")
    for pose in poses:
        rig = calibration.calibrate([other for other in poses if other is not pose], BOARD, CameraProjector).accepted()
        points = triangulated(rig, pose.px)
        ends = [points[pose.board_mm[:, 0] == x] for x in (-60, 60)]
        span = np.median(np.linalg.norm(ends[0] - ends[1], axis=1))
        print(f"| {pose.name} | {rig.calibrated.error_mm:.2f} | {span - 120:+.2f} |")


if __name__ == "__main__":
    main(sys.argv[1])
