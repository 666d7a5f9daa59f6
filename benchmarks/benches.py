"""Error and the honesty of sigma on faulty benches: python benchmarks/benches.py [SCENES]"""

import sys
from dataclasses import replace

import numpy as np

import clearfringe as cf
from clearfringe.geometry import Interferometer
from clearfringe.simulation import Camera, faults, random_scene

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


def compare(fault, camera, rig, rng):
    """Our error over the textbook formula's, and the share of pixels within two sigma."""
    scene, count = random_scene(rng), rng.choice([3, 4, 4, 5, 6, 8])
    steps = 2 * np.pi * np.arange(count) / count
    frames = camera.record(fault(scene, steps, rng), rng)
    result = cf.measure(frames, steps="equal", rig=rig)
    lit = result.valid & (scene.modulation > 0.1 * np.median(scene.modulation))

    def error(phase):
        turn = np.exp(1j * (phase - scene.phase))[lit]
        return abs(np.angle(turn / turn.mean()))

    ours, textbook = error(result.wrapped), error(np.angle(np.tensordot(np.exp(-1j * steps), frames, 1)))
    return np.linalg.norm(ours) / np.linalg.norm(textbook), np.mean(ours < 2 * result.sigma[lit])


def main(scenes=24):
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
    main(*map(int, sys.argv[1:]))
