"""Files of heights, in and out, and wrapped maps."""

import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from benches import FIZEAU, RADII, RIGHT, UP, interfered
from optics import X, Y, surface_at
from pytest import approx
from shell import command, summary, write

import clearfringe as cf
from clearfringe.io.folder import SIGNATURE

pytestmark = pytest.mark.usefixtures("here")

HOLE = (abs(X - 40) < 10) & (abs(Y - 30) < 10)  # at the picture's top left
OBLONG = surface_at(0.1 * X, -0.15 * Y, 1e-5 * (X - 3 * Y)).within(~HOLE)
FLAT = (
    "[[check]]\nkind = '{}'\nregion_px = 'all'\nfit = 'plane'\nfilter_mm = 0\noutliers_percent = 0.1\nlimit_nm = {}\n"
)


def assert_it_is_oblong(surface):
    """By its size, its slopes and the corner of its hole, whatever its pixels and its origin."""
    for axis in ("x_mm", "y_mm"):
        ours, theirs = (getattr(one, axis)[one.valid] for one in (OBLONG, surface))
        assert np.ptp(theirs) == approx(np.ptp(ours), rel=0.005)
    assert cf.fit_form(surface).terms[1:3] == approx((1e-4, 2e-4), rel=1e-3)
    rows, columns = np.nonzero(~surface.valid)
    assert rows.mean() / len(surface.z_mm) == approx(30 / len(X), abs=0.01) and columns.mean() == approx(40, abs=1)


@pytest.mark.parametrize("suffix", ["x3p", "gsf", "tif", "dat", "npz", "csv", "ply", "stl", "xyz"])
def test_our_exports_come_back_without_the_extra(suffix, monkeypatch):
    monkeypatch.setitem(sys.modules, "SurfaceTopography", None)
    cf.export(OBLONG, f"part.{suffix}")
    read = cf.read_surface(f"part.{suffix}", unit="mm" if suffix == "xyz" else None)
    assert_it_is_oblong(read)
    assert (read.sigma_mm is not None) == (suffix in ("npz", "csv", "ply")) and read.wavelength_nm is None


def test_a_second_reader_agrees_on_zygo_s_format_and_on_csv():
    library, pandas = pytest.importorskip("SurfaceTopography"), pytest.importorskip("pandas")
    for tall in (1, 1e5):  # a scanner's heights overflow counts of a 65,536th of a wave
        square = surface_at(0.1 * X, -0.1 * Y, tall * OBLONG.z_mm)
        cf.export(square, "part.dat")
        read = library.read_topography("part.dat").to_unit("mm")
        np.testing.assert_allclose(read.heights().filled(np.nan).T, square.z_mm, atol=1e-8 * tall)
        assert read.pixel_size == approx((0.1, 0.1))
    cf.export(replace(OBLONG, y_mm=-OBLONG.y_mm, z_mm=-OBLONG.z_mm, facing=-1), "part.csv")
    table = pandas.read_csv("part.csv")
    for name in ("x_mm", "y_mm", "z_mm", "sigma_mm"):
        np.testing.assert_allclose(table[name], getattr(OBLONG, name)[table["row"], table["column"]], rtol=1e-6)


def test_a_maker_s_file_keeps_its_units_and_its_top_row():
    library = pytest.importorskip("SurfaceTopography")
    rows, columns = X.shape
    header = f"Channel: Height\nWidth: {100 * columns} µm\nHeight: {150 * rows} µm\nValue units: nm"
    np.savetxt("gwyddion.txt", 1e6 * OBLONG.z_mm, "%.3f", header=header, encoding="utf-8")
    assert_it_is_oblong(cf.read_surface("gwyddion.txt"))
    rows_toward_y = np.ma.masked_invalid(1e3 * OBLONG.z_mm[::-1].T.astype(float))
    library.Topography(rows_toward_y, (100 * columns, 150 * rows), unit="µm").to_x3p("theirs.x3p")
    assert_it_is_oblong(cf.read_surface("theirs.x3p"))


def test_a_real_zygo_file_reads_as_the_library_reads_it(real_data):
    file = real_data / "maps/valid_zygo_dat_file.dat"
    theirs, ours = pytest.importorskip("SurfaceTopography").read_topography(str(file)), cf.read_surface(file)
    np.testing.assert_allclose(ours.z_mm, 1e3 * theirs.heights().filled(np.nan).T, atol=1e-9)
    assert ours.wavelength_nm == 632.8 and ours.sigma_mm is None
    assert ours.pupil.radius == approx(216, abs=5)  # its outline is ragged


def test_an_x3p_s_axis_may_run_backward():
    cf.export(OBLONG, "part.x3p")
    with zipfile.ZipFile("part.x3p") as ours, zipfile.ZipFile("backward.x3p", "w") as backward:
        for name in ours.namelist():
            backward.writestr(name, ours.read(name).replace(b"<Increment>", b"<Increment>-", 2))
    turned = cf.read_surface("backward.x3p")
    np.testing.assert_allclose(turned.z_mm[::-1, ::-1], OBLONG.z_mm, rtol=1e-6)


def test_x3p_names_no_instrument_and_no_date():
    cf.export(OBLONG, "part.x3p")
    with zipfile.ZipFile("part.x3p") as archive:
        assert not any(word in archive.read("main.xml") for word in (b"Instrument", b"Date"))


def test_lengths_that_a_file_leaves_out_must_be_given():
    np.save("bare.npy", 1e3 * OBLONG.z_mm)
    for given, missing in (({}, "--unit"), ({"unit": "um"}, "--pixel-mm")):
        with pytest.raises(cf.CaptureError, match=f"bare.npy.*{missing}"):
            cf.read_surface("bare.npy", **given)
    assert_it_is_oblong(cf.read_surface("bare.npy", unit="um", pixel_mm=(0.1, 0.15)))


def test_a_file_that_is_cut_short_is_named_and_an_input_is_never_replaced():
    cf.export(OBLONG, "part.dat")
    assert "never replaced" in command("export part.dat -o part.dat --overwrite").output
    Path("cut.dat").write_bytes(Path("part.dat").read_bytes()[:5000])
    with pytest.raises(cf.CaptureError, match=r"cut\.dat is damaged"):
        cf.read_surface("cut.dat")


def mirror(surface_nm):
    return surface_at(50 * RIGHT, 50 * UP, np.where(RADII <= 1, 1e-6 * surface_nm, np.nan), wavelength_nm=632.8)


def test_without_a_sigma_the_reading_alone_decides_and_says_so():
    cf.export(mirror(100 * RADII**2), "part.dat")
    for limit, status in ((101, 0), (98, 3)):
        write("limits.toml", FLAT.format("flatness", limit))
        run = command("analyse part.dat --tolerances limits.toml")
        assert run.exit_code == status and "uncertainty unknown" in run.output


@pytest.mark.parametrize("suffix", ["dat", "x3p"])
def test_a_cropped_file_serves_as_a_system_error_and_as_a_golden_part(suffix):
    error_nm = 90 * RIGHT**3 + 60 * UP**2 * (UP + 1)
    cf.export(mirror(error_nm), f"error.{suffix}")
    frames, rig = interfered(error_nm, noise=0.5), cf.read_rig(write("rig.toml", FIZEAU))
    less = cf.measure(frames, rig=rig, denoise=False, subtract=cf.read_surface(f"error.{suffix}"))
    assert cf.statistics(less.surface).rms_mm < 1e-6 and less.finding(cf.Cause.SIGMA_INCOMPLETE)
    write("limits.toml", FLAT.format("golden", 20) + f"golden = 'error.{suffix}'\nlargest_gap_mm = 100")
    outcome = cf.read_tolerances("limits.toml").judge(cf.measure(frames, rig=rig, denoise=False)).outcomes[0]
    assert abs(outcome.value) < 3 and "taken as exact" in outcome.rule


def test_the_mean_of_files_has_the_sigma_of_their_scatter():
    for seed in range(4):
        noise = np.random.default_rng(seed).normal(0, 2, X.shape)
        cf.export(mirror(100 * RADII**2 + 50 * seed * UP + noise).within(33 + seed < X), f"{seed}.dat")
    Path("mean").mkdir()
    write("mean/phase.tif", f"{SIGNATURE}, for an earlier result")
    assert command("average *.dat -o mean").exit_code == 0 and not Path("mean/phase.tif").exists()
    mean = cf.load("mean").surface
    assert 1e6 * np.nanmedian(mean.sigma_mm) == approx(1, rel=0.2) and "phase.tif" not in summary("mean")["files"]
    assert cf.zernike(mean)[3].rms_nm == approx(100 / 12**0.5, rel=0.02)


def test_a_wrapped_picture_is_denoised_unwrapped_and_scaled():
    phase = 4 * np.pi * 500 * RADII**2 / 632.8 + 9 * RIGHT + np.random.default_rng(0).normal(0, 0.3, X.shape)
    cv2.imwrite("map.png", np.uint8(np.rint(phase * 128 / np.pi) % 256 * (RADII <= 1)))
    write("rig.toml", FIZEAU)
    assert command("measure map.png --wrapped --rig rig.toml -o out").exit_code == 0
    surface = cf.load("out").surface
    error = (1e6 * surface.z_mm - 500 * (RADII**2 - 0.5))[surface.valid]
    assert surface.pupil[:3] == approx((104.3, 78.6, 72), abs=0.3)
    assert error.std() < 4 and 0.4 < error.std() / (1e6 * cf.statistics(surface).sigma_mm) < 1.5
    with pytest.raises(cf.CaptureError, match="pure noise"):
        cf.measure(np.random.default_rng(0).uniform(-np.pi, np.pi, X.shape), wrapped=True)


@pytest.mark.parametrize("suffix", ["npz", "csv", "x3p", "gsf", "tif", "ply"])
def test_an_export_keeps_each_point_at_its_pixel(suffix):
    heights = np.full((40, 50), np.nan)
    heights[8:35, 12:48], heights[20, 30] = 0, 500
    np.save("bump.npy", heights)
    cf.export(cf.read_surface("bump.npy", unit="nm", pixel_mm=0.1), f"out.{suffix}")
    assert cf.read_surface(f"out.{suffix}", unit="um").z_mm[20, 30] == approx(500e-6)


def test_texture_survives_the_height_of_the_stage():
    np.save("far.npy", 25e6 + 0.5 * np.cos(np.pi * np.mgrid[:40, :40][0] / 10))
    assert cf.read_surface("far.npy", unit="nm", pixel_mm=0.01).z_mm.std() == approx(0.5e-6 / 2**0.5, rel=1e-3)


def test_a_true_sphere_has_no_irregularity():
    squared = (np.mgrid[-100:101, -100:101] ** 2).sum(axis=0) * 0.11**2
    np.save("ball.npy", np.where(squared <= 100, 100 - np.sqrt(1e4 - squared), np.nan))
    form = cf.analysis.drawing_figures(cf.read_surface("ball.npy", unit="mm", pixel_mm=0.11)).form
    assert form.irregularity_mm < 1e-6
    assert form.power_mm == approx(100 - 9900**0.5, rel=2e-3)


def test_oblong_pixels_have_no_round_pupil():
    np.save("flat.npy", np.zeros((40, 40)))
    with pytest.raises(cf.CaptureError, match="oblong"):
        cf.read_surface("flat.npy", unit="nm", pixel_mm=(0.98, 1)).with_pupil(20, 20, 15)


def test_axes_and_missing_points_are_not_heights():
    table = np.full((20, 30), 100, np.float32)
    table[5, 5] = -9999
    tifffile.imwrite("gdal.tif", table, extratags=[(42113, "s", 0, "-9999", True)])
    assert not cf.read_surface("gdal.tif", unit="nm", pixel_mm=0.1).valid[5, 5]
    table[0], table[:, 0] = 0.1 * np.arange(30), 0.1 * np.arange(20)
    np.savetxt("axes.csv", table, delimiter=",")
    with pytest.raises(cf.CaptureError, match="look like X and Y"):
        cf.read_surface("axes.csv", unit="nm", pixel_mm=0.1)


@pytest.mark.parametrize("remove", ["['tilt']", "['tilt', 'defocus']", "['tilt', 'defocus', 'coma', 'spherical']"])
def test_a_step_in_a_file_gets_back_what_the_rig_removed(remove):
    rig = cf.read_rig(write("rig.toml", f"{FIZEAU}remove = {remove}"))
    surface = cf.measure(interfered(40.0 * ((abs(X - 120) < 25) & (abs(Y - 80) < 25))), rig=rig).surface
    for file in ("step.npz", "step.dat"):
        cf.export(surface, file)
        read = cf.read_surface(file)
        top, base = read.view.mask((105, 65, 30, 30)), read.view.mask((64, 20, 80, 28))
        assert 1e6 * cf.step_height(read, top, base).value_mm == approx(40, abs=3 if "coma" in remove else 0.5)
