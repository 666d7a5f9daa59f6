"""Error and the honesty of sigma on faulty benches: python benchmarks/benches.py [SCENES]"""

import sys
from dataclasses import replace

import cv2
import numpy as np

import clearfringe as cf
from clearfringe.geometry import Interferometer
from clearfringe.numerics.trig import wrap
from clearfringe.simulation import Camera, Scene, faults
from clearfringe.simulation.surfaces import random_surface

CAMERA = Camera(shot_gain=1e-4, read_noise=1e-3)
LASER = Interferometer(wavelength_nm=632.8, pixel_mm=0.1)


def faultless(scene, steps, rng):
    return scene.light(steps)


BENCHES = {
    "None": (faultless, CAMERA, None),
    "Vibration under a rolling shutter": (faults.rolling_shutter, CAMERA, None),
    "Bands of mains flicker": (faults.mains_bands, CAMERA, None),
    "A part that moves in depth": (faults.moving_part, CAMERA, None),
    "Top rows that show the last pattern": (faults.stale_rows, CAMERA, None),
    "Stripes whose focus drifts": (faults.drifting_focus, CAMERA, None),
    "Print under a blurring lens": (faults.blurred_print, CAMERA, None),
    "JPEG at quality 80": (faultless, replace(CAMERA, jpeg_quality=80), None),
    "Stray laser light": (faults.stray_light, CAMERA, LASER),
}


def random_part(rng, shape=(256, 320)):
    """Any of the simulator's surfaces, under straight fringes that run roughly down the view."""
    relief, _ = random_surface(rng, shape)
    (y, x), angle, even = np.indices(shape), rng.uniform(-0.5, 0.5), np.ones(shape)
    return Scene(
        2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(12, 40) + relief, 0.45 * even, 0.3 * even
    )


def compare(fault, camera, rig, rng):
    """Our error over the textbook formula's, and the share of pixels within two sigma."""
    scene, count = random_part(rng), rng.choice([3, 4, 4, 5, 6, 8])
    steps = 2 * np.pi * np.arange(count) / count
    frames = camera.record(fault(scene, steps, rng), rng)
    result = cf.measure(frames, steps="equal", rig=rig)
    truth = scene.blurred(1.0).phase if fault is faults.blurred_print else scene.phase  # as the lens shows it unprinted
    inner = result.valid & np.pad(np.ones_like(truth[4:-4, 4:-4], bool), 4)  # that blur is wrong on the border

    def error(phase):
        turn = np.exp(1j * (phase - truth))[inner]
        gap = np.angle(turn / turn.mean())
        return abs(gap - np.median(gap))

    ours, textbook = error(result.wrapped), error(np.angle(np.tensordot(np.exp(-1j * steps), frames, 1)))
    return np.linalg.norm(ours) / np.linalg.norm(textbook), np.mean(ours < 2 * result.sigma[inner])


def draw(file):
    """The error on a smooth part, from -0.06 to 0.06 rad."""
    y, x = np.indices((240, 300))
    even, steps = np.ones(x.shape), np.arange(4) * np.pi / 2
    scene, columns = Scene(x / 3.5 + y / 30 + np.sin(x / 50) * np.cos(y / 40), 0.45 * even, 0.3 * even), []
    for fault in (faults.mains_bands, faults.moving_part, faults.drifting_focus, faults.blurred_print):
        rng = np.random.default_rng(1)
        frames = CAMERA.record(fault(scene, steps, rng), rng)
        errors = np.vstack(
            [wrap(call(frames, steps="equal").wrapped - scene.phase) for call in (cf.demodulate, cf.measure)]
        )
        grey = np.clip(128 + errors * 127 / 0.06, 0, 255).astype(np.uint8)
        column = np.pad(grey, ((24, 0), (2, 2)), constant_values=255)
        cv2.putText(column, fault.__name__.replace("_", " "), (4, 17), 0, 0.55, 0, 1, cv2.LINE_AA)
        columns.append(column)
    cv2.imwrite(file, np.hstack(columns), [cv2.IMWRITE_JPEG_QUALITY, 80])


def main(scenes=16):
    print("| Fault | Error over the textbook's | Worst scene | Within 2 sigma | Worst scene | Refused |")
    print("| --- | --: | --: | --: | --: | --: |")
    for name, bench in BENCHES.items():
        figures = []
        for number in range(scenes):
            try:
                figures.append(compare(*bench, np.random.default_rng([2027, number])))
            except cf.CaptureError:
                continue
        ratio, covered = np.transpose(figures)
        print(
            f"| {name} | {np.median(ratio):.2f} | {ratio.max():.2f} | {np.median(covered):.0%} | {covered.min():.0%} "
            f"| {scenes - len(figures)} |",
            flush=True,
        )


if __name__ == "__main__":
    draw("docs/figures/benches.jpg")
    main(*map(int, sys.argv[1:]))
