"""A capture reads the same however it was saved, or the message names the file and the cause."""

import struct
import zlib

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from optics import equal, error, least_squares, part, record, rms
from PIL import Image

import clearfringe as cf
from clearfringe.io.colour import demosaic
from clearfringe.live.arrivals import Arrival
from clearfringe.live.developing import Developer, Reading
from clearfringe.numerics.trig import wrap

FRAMES = record(part().light(equal(12)))[:, :40, :56]
WIDE, LAST = FRAMES.astype(np.uint16) * 200, np.moveaxis(FRAMES, 0, -1)


def save_all(folder, names, frames=FRAMES):
    folder.mkdir(exist_ok=True)
    for name, frame in zip(names, frames, strict=False):
        (folder / name).write_bytes(cv2.imencode(".png", frame)[1].tobytes())
    return folder


def numbered(pattern="{}.png", count=12):
    return [pattern.format(n + 1) for n in range(count)]


@pytest.mark.parametrize(
    "names",
    [
        numbered("cam0_shot{}.png"),
        numbered("IMG_{:04}.BMP"),
        numbered("Corre{}"),
        numbered("frame.{:03}"),
        numbered("scan-{}.png"),
        numbered("run1.{}.png"),
        numbered("Prüfling 測定 [{}].png"),
        numbered("{}_a.png")[:6] + numbered("{}_A.PNG")[6:],
        ["shot.png", *numbered("shot ({}).png")[1:]],
        [f"phase_{angle}deg.png" for angle in (-120, -60, 0, 60, 120)],
        [f"piezo_{volts}V.png" for volts in (0, 0.25, 0.5, 0.75, 1, 1.25)],
        [f"2024-05-01 09.{clock}.png" for clock in ("59.58", "59.59")] + ["2024-05-01 10.00.00.png"],
        ["0_e9a1.png", "1_07bc.png", "2_5d5d.png", "10_aa01.png"],
        [f"I_{angle}.png" for angle in ("0", "pi_2", "pi", "3pi_2")],
        [f"I{angle}.png" for angle in ("-2Pi3", "0", "2Pi3")],
        [f"{angle}.png" for angle in ("0", "0.5π", "π", "1.5π", "2π")],
        ["pi.png", *numbered("pi_{}.png")[:11]],
        [f"DSC_{counter:04}.png" for counter in (9998, 9999, 1, 2)],
        ["a.png", "b.png", "c.png"],
    ],
    ids=lambda names: names[-1],
)
def test_names_are_read_in_their_natural_order(names, tmp_path):
    np.testing.assert_array_equal(cf.read_frames(save_all(tmp_path / "in [1]", names)), FRAMES[: len(names)])


def test_stray_files_are_passed_over(tmp_path):
    save_all(tmp_path, numbered())
    save_all(tmp_path, ["preview.png", "3 - Copy.png"], FRAMES[:, :9])
    for name in ("Thumbs.db", ".DS_Store", "._1.png", "notes.txt", "1.xml"):
        (tmp_path / name).write_text("P1 was no frame")
    np.save(tmp_path / "calibration.npy", np.eye(3))
    (tmp_path / "out").mkdir()
    np.testing.assert_array_equal(cf.read_frames(tmp_path), FRAMES)


def test_two_series_need_a_pattern_and_a_list_keeps_its_order(tmp_path):
    folder = save_all(save_all(tmp_path / "[a]", numbered("left{}.png")), numbered("right{}.png"), FRAMES[::-1])
    with pytest.raises(cf.CaptureError, match=r"more than one series.*left\*\.png"):
        cf.read_frames(folder)
    np.testing.assert_array_equal(cf.read_frames(folder / "right*.png"), FRAMES[::-1])
    np.testing.assert_array_equal(cf.read_frames([folder / "left9.png", folder / "left2.png"]), FRAMES[[8, 1]])


def palette(frame, path):
    image = Image.fromarray(255 - frame)
    image.putpalette(np.repeat(np.arange(256, dtype=np.uint8)[::-1], 3).tobytes())
    image.save(path, "BMP")


@pytest.mark.parametrize(
    ("frames", "save"),
    [
        (FRAMES, palette),
        (FRAMES, lambda frame, path: Image.fromarray(frame).convert("RGBA").save(path, "PNG")),
        (FRAMES, lambda frame, path: Image.fromarray(frame).convert("LA").save(path, "PNG")),
        (FRAMES, lambda frame, path: Image.fromarray(frame[..., None] * np.uint8([0, 1, 0])).save(path, "TIFF")),
        (FRAMES, lambda frame, path: tifffile.imwrite(path, ~frame, photometric="miniswhite")),
        (WIDE, lambda frame, path: path.write_bytes(cv2.imencode(".png", frame[..., None] * np.uint16([0, 0, 1]))[1])),
        (WIDE, lambda frame, path: Image.fromarray(frame).save(path, "PPM")),
        (WIDE, lambda frame, path: tifffile.imwrite(path, frame, byteorder=">", compression="lzw")),
        (FRAMES / 7, lambda frame, path: tifffile.imwrite(path, frame, compression="zlib")),
    ],
)
def test_pictures_keep_their_levels(frames, save, tmp_path):
    for name, frame in zip(numbered("{}.dat"), frames, strict=True):
        save(frame, tmp_path / name)
    np.testing.assert_array_equal(cf.read_frames(tmp_path), frames, strict=True)


def hdf5(path, matlab=False, **arrays):
    with h5py.File(path, "w", userblock_size=512 * matlab) as file:
        file.update({name: array.T if matlab else array for name, array in arrays.items()})
    if matlab:
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")


def page_by_page(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(FRAMES[0, ::4, ::4], subfiletype=1)
        for frame in FRAMES:
            tiff.write(frame)


def through_stream(save, *arrays, **named):
    def write(path):
        with path.open("wb") as stream:
            save(stream, *arrays, **named)

    return write


STACKS = {
    "TIFF": lambda path: tifffile.imwrite(path, FRAMES),
    "ImageJ": lambda path: tifffile.imwrite(path, FRAMES, imagej=True),
    "TIFF with a thumbnail": page_by_page,
    "TIFF with frames as samples": lambda path: tifffile.imwrite(
        path, LAST, photometric="minisblack", planarconfig="contig"
    ),
    "npy": through_stream(np.save, FRAMES.astype(">i4")),
    "npy, frames last": through_stream(np.save, np.asfortranarray(LAST)),
    "npy in colour": through_stream(np.save, np.stack([FRAMES] * 3, axis=-1)),
    "npz": through_stream(np.savez_compressed, steps=equal(12), frames=FRAMES),
    "npz of single frames": through_stream(np.savez, *FRAMES),
    "MATLAB": through_stream(scipy.io.savemat, {"I": LAST, "wavelength": 632.8, "note": "text"}),
    "MATLAB of single frames": through_stream(scipy.io.savemat, {f"I{n + 1}": frame for n, frame in enumerate(FRAMES)}),
    "MATLAB 7.3": lambda path: hdf5(path, matlab=True, I=LAST),
    "HDF5": lambda path: hdf5(path, **{"run/frames": FRAMES, "run/dark": FRAMES[0], "exposure": np.float64(3)}),
}


@pytest.mark.parametrize("form", STACKS)
def test_stacks_are_told_by_content_and_can_be_cut(form, tmp_path):
    STACKS[form](tmp_path / "capture")
    np.testing.assert_array_equal(cf.read_frames(tmp_path / "capture"), FRAMES)
    cut = cf.read_frames(tmp_path, frames=slice(2, 11, 3), region=(5, 8, 30, 20))
    np.testing.assert_array_equal(cut, FRAMES[2:11:3, 8:28, 5:35])


@pytest.mark.parametrize("form", STACKS)
def test_a_stack_that_is_cut_short_is_named(form, tmp_path):
    STACKS[form](file := tmp_path / "capture.bin")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    with pytest.raises(cf.CaptureError, match=r"capture\.bin"):
        cf.read_frames(file)


def test_three_frames_that_a_writer_took_for_colour_are_three_frames(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", FRAMES[:3], photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(cf.read_frames(tmp_path / "stack.tif"), FRAMES[:3])


def test_what_a_container_leaves_open_is_asked_for(tmp_path):
    cube = np.tile(FRAMES, (4, 1, 1))
    hdf5(file := tmp_path / "two.h5", part=FRAMES, cube=cube)
    with pytest.raises(cf.CaptureError, match=r"--dataset.*cube.*part"):
        cf.read_frames(file)
    with pytest.raises(cf.CaptureError, match="--frame-axis"):
        cf.read_frames(file, dataset="cube")
    np.testing.assert_array_equal(cf.read_frames(file, dataset="/cube", frame_axis="first"), cube)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", FRAMES.astype(object))
    with pytest.raises(cf.CaptureError, match="no numeric array"):
        cf.read_frames(tmp_path / "objects.npy")


@pytest.mark.parametrize(("pattern", "y", "x"), [("RGGB", 0, 0), ("GRBG", 0, 1), ("GBRG", 1, 0), ("BGGR", 1, 1)])
def test_a_red_laser_on_a_raw_mosaic_is_measured_everywhere(pattern, y, x, tmp_path):
    red = np.zeros((160, 200))
    red[y::2, x::2] = 1
    save_all(tmp_path, numbered(), record(0.02 + part().light(equal(4)) * red))
    found = cf.demodulate(cf.read_frames(tmp_path, bayer=pattern))
    assert found.valid.all() and rms(error(found.wrapped, part())[1:-1, 1:-1]) < 0.02


def test_a_channel_can_be_chosen(tmp_path):
    save_all(tmp_path, numbered(), np.stack([FRAMES[::-1], FRAMES // 2, FRAMES], axis=-1))  # OpenCV writes BGR
    np.testing.assert_array_equal(cf.read_frames(tmp_path, channel="blue"), FRAMES[::-1])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:900]), "cut short"),
        (lambda file: file.write_bytes(cv2.imencode(".jpg", FRAMES[0])[1][:-300]), "cut short"),
        (lambda file: file.write_bytes(cv2.imencode(".bmp", FRAMES[0])[1][:-300]), "cut short"),
        (lambda file: file.write_bytes(b""), "empty"),
        (lambda file: save_all(file.parent, [file.name], FRAMES[:, :20]), "56 x 20 pixels"),
        (lambda file: save_all(file.parent, [file.name], WIDE), "uint16"),
    ],
)
@pytest.mark.parametrize("name", ["frame{}.png", "frame{}"])
def test_a_bad_frame_is_named_and_never_skipped(spoil, cause, name, tmp_path):
    spoil(save_all(tmp_path, numbered(name)) / name.format(7))
    with pytest.raises(cf.CaptureError, match=f"frame7.*{cause}") as refusal:
        cf.read_frames(tmp_path)
    assert refusal.value.cause == ("damaged_file" if cause in ("cut short", "empty") else "unlike_captures")


def test_nothing_to_read_is_named(tmp_path):
    for source, cause in ((tmp_path, "holds no images"), (tmp_path / "absent", "no such file"), ([], "empty")):
        with pytest.raises(cf.CaptureError, match=cause):
            cf.read_frames(source)


def test_limits_are_checked_from_the_header(tmp_path):
    png = bytearray(cv2.imencode(".png", FRAMES[0])[1])
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "vast.png").write_bytes(png)
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        file.create_dataset("frames", (400, 10_000, 10_000), np.uint16, chunks=True)
    for name in ("vast.png", "vast.h5"):
        with pytest.raises(cf.CaptureError, match=f"{name}.*past the limit"):
            cf.read_frames(tmp_path / name)


def tinted(*gains, steps=4):
    """RGB frames of a part that is this bright in each colour."""
    return np.stack([record(gain * part().light(equal(steps)), seed=n) for n, gain in enumerate(gains)], axis=-1)


def mosaic(colours):
    y, x = np.indices(colours.shape[1:3])
    return colours[:, y, x, y % 2 + x % 2]


def watched(frames, **reading):
    developer = Developer(Reading(**reading), frames.shape[2:0:-1])
    return [levels for frame in frames for _, levels in developer.develop(Arrival("", frame))]


@pytest.mark.parametrize("bayer", [None, "RGGB"])
@pytest.mark.parametrize(("red", "kept"), [(1.1, [0, 1, 2]), (1.8, [1, 2])])
def test_a_colour_is_left_out_if_it_clips_and_only_then(red, kept, bayer, tmp_path):
    colours = tinted(red, 1, 0.9)
    frames = mosaic(colours) if bayer else colours
    save_all(tmp_path, numbered(), frames if bayer else frames[..., ::-1])
    levels = cf.read_frames(tmp_path, bayer=bayer)
    np.testing.assert_allclose(levels, (demosaic(frames, bayer) if bayer else frames)[..., kept].mean(axis=-1), 1e-6)
    np.testing.assert_array_equal(watched(frames, bayer=bayer), levels)
    np.testing.assert_array_equal(cf.read_frames(tmp_path, bayer=bayer, region=(3, 5, 9, 9)), levels[:, 5:14, 3:12])


def test_what_a_clipped_sample_of_a_mosaic_went_into_is_clipped(tmp_path):
    frames = mosaic(tinted(1.8, 0.1, 0.1))
    save_all(tmp_path, numbered(), frames)
    between = cf.read_frames(tmp_path, bayer="RGGB")[:, ::2, 1:-1:2]
    np.testing.assert_array_equal(between == 255, np.maximum(frames[:, ::2, :-2:2], frames[:, ::2, 2::2]) == 255)


def test_a_jpeg_keeps_its_colours_and_is_clipped_where_they_clip_alike(tmp_path):
    for name, gains in (("red", (1.8, 1, 0.9)), ("white", (1.9, 1.8, 1.7))):
        for number, frame in enumerate(tinted(*gains)):
            cv2.imwrite(tmp_path / f"{name}{number}.jpg", frame[..., ::-1])
        levels = cf.read_frames(tmp_path / f"{name}*")
        colours = np.array([cf.read_frames(tmp_path / f"{name}*", channel=one) for one in ("red", "green", "blue")])
        clipped = (colours >= 240).any(axis=0) & (name == "white")
        mean = np.average(colours, 0, [0.299, 0.587, 0.114])
        np.testing.assert_allclose(levels[~clipped], mean[~clipped], 1e-6)
    assert (levels[(colours == 255).any(axis=0)] == 255).all()


GLINT = 1 + 2 * (np.hypot(*(np.indices(part().phase.shape) - 30)) < 8)


@pytest.mark.parametrize("gains", [(1, 0.12, 0.05), (0.03, 0.2, 1), (GLINT, 0.12, 0.05)])
def test_a_jpeg_of_coloured_light_is_read_by_its_luma_which_compression_spoils_least(gains, tmp_path):
    for number, frame in enumerate(tinted(*gains)):
        cv2.imwrite(tmp_path / f"{number}.jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
    default, strongest = (
        rms(wrap(cf.measure(cf.read_capture(tmp_path, channel=one), steps="equal").wrapped - part().phase)[60:])
        for one in (None, "blue" if gains[2] == 1 else "red")
    )
    assert default < 0.7 * strongest


def test_sigma_covers_the_clipping_that_demosaicing_spread(tmp_path):
    y, x = np.indices(part().phase.shape)
    glare = 2.5 * np.exp(-((x - 60) ** 2 + (y - 50) ** 2) / 500)
    light = part(period=11.3).light(equal(4)) * (1 + glare)
    save_all(tmp_path, numbered(), np.uint8(np.rint(demosaic(record(light, 1), "RGGB"))))
    found = cf.demodulate(cf.read_frames(tmp_path), steps="equal")
    gaps = wrap(found.wrapped - least_squares(demosaic(light, "RGGB").mean(axis=-1), equal(4)))
    assert np.mean((abs(gaps) > 5 * found.sigma)[found.valid & (glare > 0.3)]) < 0.002


def test_sigma_covers_a_colour_that_clips_alone_in_a_jpeg(tmp_path):
    red = np.hypot(*(np.indices(part().phase.shape) - 80)) < 35
    for number, frame in enumerate(tinted(1 + 1.2 * red, 1, 0.9, steps=3)):
        cv2.imwrite(tmp_path / f"{number}.jpg", frame[..., ::-1])
    found, bare = (cf.demodulate(read(tmp_path), steps="equal") for read in (cf.read_capture, cf.read_frames))
    gaps = abs(wrap(found.wrapped - part().phase))
    assert np.mean((gaps > 5 * found.sigma)[red]) < 0.01 < np.mean((gaps > 5 * bare.sigma)[red])
    np.testing.assert_array_equal(found.sigma[:, 130:], bare.sigma[:, 130:])


def test_a_stated_saturation_holds_for_each_colour(tmp_path):
    colours = tinted(1.1, 0.8, 0.8)
    save_all(tmp_path, numbered(), colours[..., ::-1])
    np.testing.assert_allclose(cf.read_frames(tmp_path, saturation=190), colours[..., 1:].mean(axis=-1))
    np.testing.assert_allclose(watched(colours, saturation=190), colours[..., 1:].mean(axis=-1))
