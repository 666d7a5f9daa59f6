"""The tables and the figure."""

import json
from functools import partial

import numpy as np
from experiments import COMPARED, FOLDER, PRESET_STEPS, RUNS, SEEDS, VARIANTS, model_file
from material import NOISES, as_levels, as_phase, image_errors, kodak, phase_errors, wrapped_maps
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import clearfringe as cf

PHASE_COLUMNS = ("PSNR", "SSIM", "Phase MAE", "Phase RMSE", "MAE at jumps", "Height RMSE, µm")
DECIMALS = (2, 4, 4, 4, 4, 0)
CONDITIONS = {
    "Noise 10": ("Gaussian 10", 32),
    "Noise 25": ("Gaussian 25", 32),
    "Noise 50": ("Gaussian 50", 32),
    "Period 64": ("Gaussian 25", 64),
    "Period 16": ("Gaussian 25", 16),
    "Metal": ("Metal", 32),
    "Matte": ("Matte", 32),
}


def trained(*names, ensemble=False):
    return lambda noisy: cf.denoise(noisy, model=[model_file(name) for name in names], ensemble=ensemble)


def as_phasor(noisy):
    return as_levels(cf.denoise_phase(as_phase(noisy)))


FULL_METHOD = trained(*(f"Both {seed}" for seed in SEEDS), ensemble=True)


def on_kodak(denoise, data, noise):
    return np.mean([image_errors(clean, denoise(noisy)) for clean, noisy in kodak(data, noise)], axis=0)


def bm3d_on_kodak(data, noise):
    """Given each image's true noise level. It is slow, so its figures are kept."""
    file = FOLDER / f"BM3D {noise}.json"
    if not file.exists():
        from bm3d import bm3d  # for non-commercial use only, so no extra installs it

        errors = [
            image_errors(clean, np.float32(bm3d(noisy, np.std(noisy - clean)))) for clean, noisy in kodak(data, noise)
        ]
        file.write_text(json.dumps(np.mean(errors, axis=0, dtype=float).tolist()))
    return json.loads(file.read_text())


def on_maps(denoise, noise="Sensor", period=32):
    return np.mean(
        [phase_errors(*truth, denoise(noisy)) for *truth, noisy in wrapped_maps(10, 2, noise, period)], axis=0
    )


def line(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    line(*cells)
    line("---", *["--:"] * (len(cells) - 1))


def phase_cells(figures):
    return [f"{value:.{decimals}f}" for value, decimals in zip(figures, DECIMALS, strict=True)]


def kodak_cells(denoise, data):
    return ["{:.2f} / {:.4f}".format(*on_kodak(denoise, data, noise)) for noise in NOISES]


def print_presets(data):
    """The presets' bare output, with no guard."""
    presets = {name: partial(cf.denoise, model=model_file(f"preset {name}"), guard=False) for name in PRESET_STEPS}
    header("Wrapped maps", *PHASE_COLUMNS)
    for name in ("dual-domain-baseline", "dual-domain"):
        line(f"`{name}`", *phase_cells(on_maps(presets[name])))
    header("Kodak: PSNR / SSIM", *NOISES)
    for name, denoise in presets.items():
        line(f"`{name}`", *kodak_cells(denoise, data))
    line("Shipped image model", *kodak_cells(cf.denoise, data))
    line("BM3D", *("{:.2f} / {:.4f}".format(*bm3d_on_kodak(data, noise)) for noise in NOISES))


def print_small_runs(data):
    header("Variant", *PHASE_COLUMNS)
    line("Noisy map", *phase_cells(on_maps(lambda noisy: noisy)))
    for name in VARIANTS:
        runs = [on_maps(trained(f"{name} {seed}")) for seed in SEEDS]
        line(
            name,
            *map(" ± ".join, zip(phase_cells(np.mean(runs, 0)), phase_cells(np.std(runs, 0, ddof=1)), strict=True)),
        )
    line("Both, 24-pass ensemble", *phase_cells(on_maps(FULL_METHOD)))
    line("`denoise_phase`", *phase_cells(on_maps(as_phasor)))

    header("Kodak: PSNR / SSIM", *NOISES)
    methods = {"Noisy": lambda noisy: noisy} | {f"`{name}`": trained(name) for name in COMPARED}
    for name, denoise in methods.items():
        line(name, *kodak_cells(denoise, data))

    header("Condition", "Method", *PHASE_COLUMNS)
    for name, condition in CONDITIONS.items():
        for method, denoise in (("Dual-domain", FULL_METHOD), ("`denoise_phase`", as_phasor)):
            line(name, method, *phase_cells(on_maps(denoise, *condition)))


def draw(file):
    figure = Figure((12, 6.5), dpi=85, layout="constrained")
    axes = figure.subplot_mosaic("LLLPPP;aabbcc")
    for name in VARIANTS:
        run = f"{name} {SEEDS[0]}"
        losses = [
            event.value for event in EventAccumulator(str(FOLDER / run)).Reload().Scalars(f"loss/{RUNS[run].objective}")
        ]
        axes["L"].plot(np.convolve(losses, np.ones(40) / 40, "valid"), label=name)
    axes["L"].set(title="Training loss (the frequency loss adds a term)", xlabel="step")
    axes["L"].legend()
    _, phase, noisy = next(wrapped_maps(1, 2, "Sensor"))
    maps = {"Noisy": noisy, "Dual-domain": FULL_METHOD(noisy), "denoise_phase": as_phasor(noisy)}
    axes["P"].plot(as_phase(as_levels(phase))[128, :80], "k", linewidth=4, alpha=0.2, label="Truth")
    for key, (name, levels) in zip("abc", maps.items(), strict=True):
        axes["P"].plot(as_phase(levels)[128, :80], linewidth=1, label=name)
        taper = np.outer(*map(np.hanning, levels.shape))
        spectrum = 20 * np.log10(abs(np.fft.fftshift(np.fft.fft2(taper * np.exp(1j * as_phase(levels)), norm="ortho"))))
        image = axes[key].imshow(spectrum, vmin=-45, vmax=15, extent=(-0.5, 0.5, 0.5, -0.5))
        axes[key].set(title=f"Phasor's spectrum: {name}", xlabel="cycles a pixel")
    figure.colorbar(image, label="dB")
    axes["P"].set(title="One row of a wrapped map", xlabel="pixel", ylabel="rad")
    axes["P"].legend(loc="lower right", fontsize="small")
    figure.savefig(file)
