"""What ImageJ, spreadsheets, raw cameras, editors and people really save."""

import struct
from contextlib import nullcontext
from pathlib import Path

import cv2
import h5py
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from benches import CROSSED
from optics import equal, part, record
from PIL import ExifTags, Image
from shell import save, write

import clearfringe as cf
from clearfringe.io import read_mask
from clearfringe.io.turns import turn_of
from clearfringe.jobs.settings import Settings
from clearfringe.jobs.single import Job

pytestmark = pytest.mark.usefixtures("here")

FRAMES = record(part().light(equal(4)))[:, :40, :56]
WIDE, STILL = FRAMES * np.uint16(16), FRAMES[[0] * 4]
HOT = np.clip(3 * np.arange(256) - np.array([[0], [255], [510]]), 0, 255).astype(np.uint16) * 257
RIGHT = np.indices(FRAMES.shape[1:])[1] >= 20


def hyperstack(*channels, axes="TCYX", **options):
    tifffile.imwrite("in.tif", np.stack(channels, axes.index("C")), metadata={"axes": axes}, **options)


@pytest.mark.parametrize(
    "write_tiff",
    [
        lambda: tifffile.imwrite("in.tif", WIDE, imagej=True, truncate=True, byteorder=">"),
        lambda: tifffile.imwrite("in.tif", WIDE, truncate=True, photometric="minisblack"),
        lambda: tifffile.imwrite("in.tif", 1 - WIDE.astype(np.float32), photometric="miniswhite"),
        lambda: hyperstack(STILL * np.uint16(16), WIDE, imagej=True),
        lambda: hyperstack(WIDE, 0 * WIDE, 0 * WIDE, imagej=True, truncate=True),
        lambda: hyperstack(0 * WIDE, WIDE, axes="CZYX", ome=True, photometric="minisblack"),
    ],
)
def test_a_tiff_stack_gives_its_data(write_tiff):
    write_tiff()
    np.testing.assert_array_equal(cf.read_frames("in.tif"), WIDE)
    np.testing.assert_array_equal(cf.read_frames("in.tif", frames=slice(1, 4, 2)), WIDE[1::2])


def test_imagejs_display_colours_are_no_data():
    tifffile.imwrite("in.tif", FRAMES, imagej=True, colormap=HOT)
    np.testing.assert_array_equal(cf.read_frames("in.tif"), FRAMES)


def test_a_stack_with_one_directory_that_is_cut_short_is_no_single_frame():
    tifffile.imwrite(file := Path("in.tif"), FRAMES, imagej=True, truncate=True)
    file.write_bytes(file.read_bytes()[:-3000])
    with pytest.raises(cf.CaptureError, match="cut short"):
        cf.read_frames(file)


def test_two_channels_with_fringes_need_a_choice():
    hyperstack(FRAMES, ~FRAMES, imagej=True)
    with pytest.raises(cf.CaptureError, match=r"2 channels.*--dataset"):
        cf.read_frames("in.tif")
    np.testing.assert_array_equal(cf.read_frames("in.tif", dataset="2"), ~FRAMES)
    np.testing.assert_array_equal(cf.read_frames("in.tif", dataset="*")[::2], FRAMES)


def test_a_dng_gives_the_linear_frame_behind_its_thumbnail():
    for number, frame in enumerate(FRAMES):
        with tifffile.TiffWriter(f"{number}.dng") as dng:
            dng.write(np.dstack([frame[::4, ::4]] * 3), subfiletype=1, subifds=1, metadata=None)
            dng.write(frame, extratags=[(50712, "H", 256, list(range(0, 4096, 16)), True)], metadata=None)
    np.testing.assert_array_equal(cf.read_frames("."), WIDE)


def test_a_12_bit_jpeg_keeps_its_depth_unless_it_is_cut_short():
    content = imagecodecs.jpeg8_encode(WIDE[0], level=100, bitspersample=12)
    Path("deep.jpg").write_bytes(content), Path("cut.jpg").write_bytes(content[:-500])
    np.testing.assert_allclose(cf.read_frames("deep.jpg"), WIDE[:1], atol=2)
    with pytest.raises(cf.CaptureError, match="cut short"):
        cf.read_frames("cut.jpg")


def matrix(frame, separator=",", cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in frame.tolist())


def with_comma(value):
    return str(value).replace(".", ",")


def with_indices(frame):
    rows = matrix(frame).splitlines()
    return f",{matrix(np.arange(frame.shape[1])[None])}" + "".join(f"{n},{row}\n" for n, row in enumerate(rows))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        lambda frame: matrix(frame, ", "),
        lambda frame: matrix(frame, "   ", "{:.7e}".format),
        lambda frame: matrix(frame, ";", with_comma).replace("\n", ";\r\n") + ";;;\r\n",
        lambda frame: matrix(frame, " ", with_comma),
        lambda frame: matrix(frame, ",", lambda value: f'"{with_comma(value)}"'),
        lambda frame: "Größe in µm; 56 x 40\n\n" + matrix(frame, "\t") + "\nEnd of data",
        with_indices,
    ],
)
def test_text_matrices_read_alike_however_they_were_saved(text, encoding):
    for number, frame in enumerate(FRAMES / 4):
        Path(f"{number}.csv").write_bytes(text(frame).encode(encoding))
    np.testing.assert_array_equal(cf.read_frames("."), FRAMES / 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (matrix(WIDE[0] // 2, "\t", "{:,}".format), "decimals or thousands"),
        (matrix(FRAMES[0, :20]) + "1,2,3\n" + matrix(FRAMES[0, 20:]), "line 21 has 3 cells"),
        (matrix(FRAMES[0]).replace("\n", " mm\n"), "line 1.* mm"),
    ],
    ids=["thousands", "ragged", "units"],
)
def test_an_unclear_matrix_is_refused(text, cause):
    with pytest.raises(cf.CaptureError, match=cause):
        cf.read_frames(write("frame.txt", text))


def test_empty_lines_part_frames_and_a_table_beside_pictures_is_no_frame():
    np.testing.assert_array_equal(cf.read_frames(write("all.txt", "\n".join(map(matrix, FRAMES)))), FRAMES)
    for number in range(1, 5):
        write(save("in", FRAMES) / f"{number}.csv", matrix(STILL[0]))
    np.testing.assert_array_equal(cf.read_frames("in"), FRAMES)


def test_hdf5_is_found_behind_a_user_block_and_followed_into_other_files():
    with h5py.File("data.h5", "w") as data, h5py.File("master.h5", "w", userblock_size=2048) as master:
        data["run/frames"], master["entry"] = FRAMES, h5py.ExternalLink("data.h5", "run")
        data["run/alias"] = h5py.SoftLink("/run/frames")
    np.testing.assert_array_equal(cf.read_frames("master.h5"), FRAMES)
    Path("data.h5").unlink()
    with pytest.raises(cf.CaptureError, match=r"links to data\.h5"):
        cf.read_frames("master.h5")


def test_matlabs_doubles_are_alike_however_compactly_they_are_stored():
    frames = [FRAMES[0], WIDE[1], FRAMES[2] / 3]
    for number, frame in enumerate(frames):
        scipy.io.savemat(file := Path(f"{number}.mat"), {"I": frame})
        content = bytearray(file.read_bytes())
        content[144] = 6  # the class in the first array's flags: double
        file.write_bytes(content)
    np.testing.assert_array_equal(cf.read_frames("."), frames)


def test_a_whole_video_is_read_whatever_count_its_container_states():
    writer = cv2.VideoWriter("in.mkv", cv2.VideoWriter.fourcc(*"FFV1"), 25, FRAMES.shape[:0:-1], isColor=False)
    [writer.write(frame.copy()) for frame in FRAMES], writer.release()
    content = Path("in.mkv").read_bytes()
    for milliseconds in (2e3, 2e6):  # as with a longer sound track
        Path("long.mkv").write_bytes(content.replace(struct.pack(">d", 160), struct.pack(">d", milliseconds)))
        assert cv2.VideoCapture("long.mkv").get(cv2.CAP_PROP_FRAME_COUNT) >= 50
        np.testing.assert_array_equal(cf.read_frames("long.mkv"), FRAMES)
    Path("cut.mkv").write_bytes(content[:-200])
    with pytest.raises(cf.CaptureError, match="cut short"):
        cf.read_frames("cut.mkv")


def test_a_video_with_a_hole_in_it_does_not_just_lose_frames():
    writer = cv2.VideoWriter("in.mkv", cv2.VideoWriter.fourcc(*"FFV1"), 25, FRAMES.shape[:0:-1], isColor=False)
    [writer.write(frame.copy()) for frame in FRAMES], writer.release()
    content = bytearray(Path("in.mkv").read_bytes())
    third = len(content) // 3  # more than a frame
    content[third : 2 * third] = bytes(third)
    Path("in.mkv").write_bytes(content)
    with pytest.raises(cf.CaptureError, match=r"in\.mkv is damaged"):
        cf.read_frames("in.mkv")


def test_a_series_is_found_among_more_pictures_than_it_has():
    for name in ("fig1", "fig2", "IMG_2033", "result_3d", "setup 1", "zoom10x", "x2y", "h1a", "b7"):
        Image.fromarray(FRAMES[0, :20]).save(f"{name}.jpg")
    for number, frame in enumerate(FRAMES, 1):
        Image.fromarray(frame).save(f"I{number}.png")
    np.testing.assert_array_equal(cf.read_frames("."), FRAMES)


def test_files_in_another_format_are_named():
    for number in range(3):
        Path(f"{number}.raw").write_bytes(FRAMES[number].tobytes())
    with pytest.raises(cf.CaptureError, match=r"0\.raw, in a format that clearfringe does not read"):
        cf.read_frames(".")


def test_three_steps_in_the_colours_of_one_picture_are_named():
    Image.fromarray(np.dstack(record(part().light(equal(3))))).save("steps.png")
    Image.fromarray(np.dstack([FRAMES[0], FRAMES[0] // 2, 0 * FRAMES[0]])).save("orange.png")
    with pytest.raises(cf.CaptureError, match="colours hold shifted fringes"):
        cf.read_frames("steps.png")
    assert len(cf.read_frames("steps.png", channel="red")) == len(cf.read_frames("orange.png")) == 1


def painted(level):
    return np.dstack([np.full(RIGHT.shape, level)] * 3 + [255 * RIGHT]).astype(np.uint8)


@pytest.mark.parametrize(
    "write_mask",
    [
        lambda file: tifffile.imwrite(file, ~RIGHT, photometric="miniswhite"),
        lambda file: tifffile.imwrite(file, np.float32(255) * ~RIGHT, photometric="miniswhite"),
        lambda file: Image.fromarray(RIGHT).save(file, "TIFF"),
        lambda file: Image.fromarray(painted(255)).save(file, "PNG"),
        lambda file: Image.fromarray(painted(255)).save(file, "TIFF"),
        lambda file: Image.fromarray(np.uint8(254) + RIGHT).save(file, "PNG", transparency=254),
        lambda file: np.savetxt(file, RIGHT, "%d"),
    ],
)
def test_a_mask_keeps_what_viewers_show_as_white(write_mask):
    write_mask(Path("mask"))
    np.testing.assert_array_equal(read_mask(Path("mask")), RIGHT)


def test_black_paint_on_a_transparent_mask_could_mean_either_part():
    Image.fromarray(painted(0)).save("mask.png")
    with pytest.raises(cf.CaptureError, match="transparent"):
        read_mask(Path("mask.png"))


@pytest.mark.parametrize(
    ("frames", "own", "turned", "clear"),
    [(3, 1, False, False), (1, 3, False, False), (6, 1, True, False), (3, 3, False, True), (6, 1, False, True)],
)
def test_a_mask_that_viewers_turn_otherwise_than_the_frames_is_refused(frames, own, turned, clear):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = own
    Image.fromarray(RIGHT.T if turned else RIGHT).save("mask.png", exif=tags)
    tifffile.imwrite("in.tif", FRAMES, photometric="minisblack", extratags=[(274, "H", 1, frames, False)])
    job = Job(Settings(mask=Path("mask.png"), denoise=False))
    with nullcontext() if clear else pytest.raises(cf.CaptureError, match="which way it lies"):
        np.testing.assert_array_equal(job.read("in.tif").frames, FRAMES)


TURNS = np.random.default_rng(0).normal(np.indices((1, 40, 56))[2] / 17, 0.02) % 1


@pytest.mark.parametrize(
    ("start", "levels", "dtype"),
    [
        (0, 256, "u1"),
        (0, 4096, "u2"),
        (-32768, 65536, "i2"),
        (0, 1, "f4"),
        (-180, 360, "f4"),
        (-np.pi, 2 * np.pi, "f4"),
    ],
)
def test_a_wrapped_map_tells_its_turn(start, levels, dtype):
    stored = (start + levels * TURNS).astype(dtype)
    turn = turn_of(stored, Path("map"))
    assert turn == pytest.approx((start, levels))
    np.testing.assert_allclose(turn.stored(turn.radians(stored) - 2 * np.pi, dtype != "f4"), stored, atol=1e-3)


def test_a_map_that_never_wraps_keeps_its_levels_and_an_odd_turn_must_be_stated():
    smooth = (32000 + 1500 * np.sin(np.indices(TURNS.shape)[2] / 8)).astype(np.uint16)
    turn = turn_of(smooth, Path("map"))
    np.testing.assert_array_equal(turn.stored(turn.radians(smooth), whole=True), smooth)
    with pytest.raises(cf.CaptureError, match="--turn"):
        turn_of((200 * TURNS).astype(np.uint8), Path("map"))
    assert turn_of((200 * TURNS).astype(np.uint8), Path("map"), 200) == (0, 200)


def test_a_map_that_wraps_short_of_a_customary_turn_is_not_taken_for_one():
    turns = np.add.outer(np.arange(160) / 91.7, np.arange(200) / 37.3)[None] % 1
    assert turn_of(4 * np.uint8(64 * turns), Path("map.png")).levels == 256
    with pytest.raises(cf.CaptureError, match="--turn"):
        turn_of(np.uint8(250 * turns), Path("map.png"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_description_reads_in_any_encoding_and_any_case(encoding):
    text = """[[Check]]\nkind = "FLATNESS"\nName = "Größe ÄÖÜ äöü éèê °"\nregion_px = "All"\nlimit_mm = 1
        fit = "Plane"\nfilter_mm = 0\noutliers_percent = 0"""
    Path("limits.toml").write_bytes(text.encode(encoding))
    check = cf.read_tolerances("limits.toml").checks[0]
    assert (check.title, check.region_px, check.fit) == ("Größe ÄÖÜ äöü éèê °", "all", "plane")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("a" + ".a" * 1200 + " = 1", "nested"),
        ("format = " + "9" * 5000, "64 bits"),
        ("format = 0x" + "f" * 5000, "64 bits"),
        ("PERIOD_MM = 9", "differ only in case"),
    ],
    ids=["lists", "tables", "decimal", "hexadecimal", "twice"],
)
def test_a_monstrous_description_is_refused(line, cause):
    with pytest.raises(cf.CaptureError, match=rf"rig\.toml.*{cause}"):
        cf.read_rig(write("rig.toml", f"{line}\n{CROSSED}"))
