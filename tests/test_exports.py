"""Each export is read back by another program: units, axis directions and missing points must survive."""

import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from optics import X, Y, surface_at
from PIL import Image
from scipy.interpolate import RegularGridInterpolator

import clearfringe as cf

pytestmark = pytest.mark.usefixtures("here")

HOLE = (abs(X - 40) < 10) & (abs(Y - 30) < 10)  # at the picture's top left


def height(x, y):
    return 3 + 0.2 * x + 0.05 * y


def surface_with(x, y):
    return surface_at(x, y, height(x, y), np.float32(0.01 + 1e-4 * X), X + 20).within(~HOLE)


REGULAR = surface_with(0.1 * (X - 50), 0.12 * (60 - Y))
SKEWED = surface_with(0.1 * (X - 50) + 2e-5 * X * Y, 0.1 * (60 - Y) + 0.003 * X)
FROM_A_CAMERA = replace(SKEWED, y_mm=-SKEWED.y_mm, z_mm=-SKEWED.z_mm, facing=-1)


def assert_it_is_the_surface(x, y, z):
    """For a grid z[y, x] on these axes in millimetres, with y up."""
    known = np.isfinite(z)
    assert 0.85 < known.mean() < 0.995 and np.ptp(x) > 19 and np.ptp(y) > 15
    np.testing.assert_allclose(z[known], height(x, y[:, None])[known], atol=1e-4)
    at = RegularGridInterpolator((y, x), z, "nearest")
    assert np.isnan(at((3.3, -1))) and np.isfinite(at([(-3.3, -1), (3.3, 5)])).all()


@pytest.mark.parametrize("mesh", [False, True])
def test_ply(mesh):
    cf.export(SKEWED, "part.ply", mesh=mesh)
    read = trimesh.load("part.ply", process=False)
    np.testing.assert_array_equal(read.vertices, np.dstack([SKEWED.x_mm, SKEWED.y_mm, SKEWED.z_mm])[~HOLE])
    fields = read.metadata["_ply_raw"]["vertex"]["data"]
    np.testing.assert_array_equal(fields["sigma"], SKEWED.sigma_mm[~HOLE])
    assert np.corrcoef(fields["red"], X[~HOLE])[0, 1] > 0.999
    if mesh:
        assert (read.face_normals[:, 2] > 0.9).all() and read.edges_unique_length.max() < 0.2


def test_stl_and_xyz():
    cf.export(FROM_A_CAMERA, "part.stl"), cf.export(FROM_A_CAMERA, "part.xyz")
    points = np.dstack([FROM_A_CAMERA.x_mm, FROM_A_CAMERA.y_mm, FROM_A_CAMERA.z_mm])[~HOLE]
    np.testing.assert_array_equal(np.float32(trimesh.load("part.xyz", process=False).vertices), points)
    mesh = trimesh.load("part.stl", process=False)
    np.testing.assert_array_equal(np.unique(mesh.vertices, axis=0), np.unique(points, axis=0))
    assert (mesh.face_normals[:, 2] < -0.9).all()


def test_a_mesh_spans_no_cliff_and_faces_the_camera():
    cf.export(replace(FROM_A_CAMERA, z_mm=FROM_A_CAMERA.z_mm + 5 * np.float32(X > 100)), "part.ply", mesh=True)
    read = trimesh.load("part.ply", process=False)
    assert (read.face_normals[:, 2] < -0.9).all() and len(read.faces) > 1.9 * X.size


@pytest.mark.parametrize("surface", [REGULAR, SKEWED, FROM_A_CAMERA])
def test_x3p(surface):
    reader = pytest.importorskip("SurfaceTopography")
    cf.export(surface, "part.x3p")
    read = reader.read_topography("part.x3p").to_unit("mm")
    axes = ElementTree.fromstring(zipfile.ZipFile("part.x3p").read("main.xml")).find("Record1/Axes")
    x, y = (
        1e3 * float(axes.findtext(f"{name}/Offset")) + pitch * np.arange(count)
        for name, pitch, count in zip(("CX", "CY"), read.pixel_size, read.nb_grid_pts, strict=True)
    )
    assert_it_is_the_surface(x, y, np.ma.filled(read.heights(), np.nan).T)


@pytest.mark.parametrize("surface", [REGULAR, SKEWED])
def test_gsf(surface, here):
    """Read as Gwyddion's specification describes it: a text header, padding to four bytes, then rows from the top."""
    cf.export(surface, "part.gsf")
    content = (here / "part.gsf").read_bytes()
    text = content[: content.index(b"\0")]
    magic, *lines = text.decode().splitlines()
    header = dict(line.split(" = ") for line in lines)
    assert magic == "Gwyddion Simple Field 1.0" and header["XYUnits"] == header["ZUnits"] == "m"
    z = np.frombuffer(content, "<f4", offset=len(text) // 4 * 4 + 4).reshape(int(header["YRes"]), int(header["XRes"]))
    x, down = (
        1e3 * (float(header[f"{a}Offset"]) + float(header[f"{a}Real"]) * (np.arange(count) + 0.5) / count)
        for a, count in zip("XY", z.shape[::-1], strict=True)
    )
    assert_it_is_the_surface(x, -down, 1e3 * z)


def test_tiff_and_npz():
    cf.export(REGULAR, "part.TIFF"), cf.export(SKEWED, "part.npz")
    with Image.open("part.TIFF") as image, np.load("part.npz") as arrays:
        np.testing.assert_array_equal(np.array(image), REGULAR.z_mm)
        assert [1 / float(image.tag_v2[tag]) for tag in (282, 283)] == pytest.approx([0.1, 0.12])
        assert "unit=mm" in image.tag_v2[270]
        for name, values in arrays.items():
            np.testing.assert_array_equal(values, getattr(SKEWED, name))


def test_an_unknown_format_writes_nothing(here):
    with pytest.raises(cf.CaptureError, match=r"\.x3p"):
        cf.export(REGULAR, "part.obj")
    assert not list(here.iterdir())
