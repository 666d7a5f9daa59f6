"""The page in a real browser, and results in a notebook and read back."""

import re
import sys
from dataclasses import fields, replace

import numpy as np
import pytest
from benches import BUMP, CROSSED, scanned
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.report import render_page, summarise
from clearfringe.results import Provenance, View

NAME = "a&b '$title' ü" if sys.platform == "win32" else "<img src=x onerror=alert(1)><!--<script>$data"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    part, plane = save(root / NAME, scanned(BUMP, 6)), save(root / "plane", scanned(0.0, 6, 1))
    limits = write(root / "limits.toml", '[[check]]\nkind = "valid"\nregion_px = "all"\nname = "</script><b>top"')
    options = "--rig", write(root / "rig.toml", CROSSED), "--reference", plane, "--tolerances", limits
    assert command("measure", part, *options, "--region", "10,5,190,150", "-o", root / "out").exit_code == 0
    return root / "out"


@pytest.fixture
def page(browser, out):
    page, trouble = browser.new_page(viewport={"width": 1300, "height": 900}), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or trouble.append(request))
    page.goto((out / "report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    yield page
    page.close()
    assert not trouble


def point(canvas, across, down):
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, canvas, start, end):
    page.mouse.move(*point(canvas, *start))
    page.mouse.down()
    page.mouse.move(*point(canvas, *end))
    page.mouse.up()


def test_the_page_opens_with_the_verdict_and_names_stay_text(page):
    assert page.inner_text("body").split("\n")[:3] == [NAME, "", "Pass"]
    assert "</script><b>top" in page.inner_text("table") and not page.locator("img, b").count()
    counts = {name: page.locator(f"#{name} canvas").count() for name in ("denoising", "spectra", "sigma", "dropped")}
    assert counts == {"denoising": 3, "spectra": 2, "sigma": 2, "dropped": 1}
    assert page.locator("#steps circle title").all_text_contents()[1] == "Frame 2: 90.0°"


def test_hovering_reads_the_true_value_at_the_sensors_pixel(page, out):
    figure = page.locator("#maps figure").first
    page.mouse.move(*point(figure.locator("canvas"), 0.55, 0.45))
    x, y, value = re.fullmatch(r"x (\d+), y (\d+) px: ([\d.]+) mm", figure.locator("output").inner_text()).groups()
    assert float(value) == pytest.approx(cf.load(out).surface.z_mm[int(y) - 5, int(x) - 10], abs=3e-4)
    assert float(value) == pytest.approx(BUMP[int(y), int(x)], abs=0.2) and float(value) > 5


def test_the_profile_moves_and_the_surface_turns(page):
    def peak_to_valley():
        return float(re.search(r"valley ([\d.]+) mm", page.locator("#profile output").last.inner_text())[1])

    through_the_bump = peak_to_valley()
    drag(page, page.locator("#profile canvas").first, (0.5, 0.47), (0.5, 0.08))
    assert through_the_bump > 11 and peak_to_valley() < 3
    mesh = page.locator("#mesh canvas")
    before = mesh.evaluate("canvas => canvas.toDataURL()")
    drag(page, mesh, (0.5, 0.5), (0.7, 0.6))
    assert mesh.evaluate("canvas => canvas.toDataURL()") != before and len(before) > 50_000


@pytest.mark.parametrize("shape", [(560, 562), (2200, 2250), (12, 100_000)])
def test_the_page_stays_under_10_mb_with_every_map_and_nothing_to_compress(shape, out, rng):
    def noisy(holder):
        maps = [field.name for field in fields(holder) if isinstance(getattr(holder, field.name), np.ndarray)]
        changes = {name: rng.random(shape, np.float32) + np.float32(0.1) for name in maps}
        changes |= {"flags": np.uint16(2) * (rng.random(shape) < 0.01), "regions": rng.integers(1, 7, shape, np.int32)}
        kept = {name: values for name, values in changes.items() if name in maps}
        budget = holder.budget.mapped(lambda _: rng.random(shape, np.float32))
        return replace(holder, **kept, budget=budget, view=View.whole(shape))

    small = cf.load(out)
    plain = cf.Measurement(noisy(small.phasor), noisy(small.phase_map), provenance=Provenance(("x" * 4000,) * 500))
    result = replace(plain, surface=noisy(small.surface), rows=plain, raw=noisy(small.phasor))
    facts = summarise(result, {})
    assert len(render_page("large", plain.background, result, facts).encode()) < 10_000_000


def test_load_gives_back_what_was_measured(out):
    root, stored = out.parent, cf.load(out)
    part, plane = (cf.read_capture(root / name, region=(10, 5, 190, 150)) for name in (NAME, "plane"))
    fresh = cf.measure(part, rig=cf.read_rig(root / "rig.toml"), reference=plane)
    for name in ("phase", "sigma", "valid", "steps", "regions"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(fresh, name))
    for name in ("x_mm", "y_mm", "z_mm", "sigma_mm", "flags", "findings"):
        np.testing.assert_array_equal(getattr(stored.surface, name), getattr(fresh.surface, name))
    assert stored.summary == summary(out) and stored.phasor.model == fresh.phasor.model
    with pytest.raises(cf.CaptureError, match="holds no result"):
        cf.load(root / "plane")


def test_a_result_shows_itself(out):
    import matplotlib

    matplotlib.use("agg")
    result = cf.load(out)
    panels = {axes.get_title(): axes.images[0] for axes in result.plot().axes if axes.get_title()}
    assert panels["Wrapped phase"].cmap.name == "twilight" and panels["Height"].get_extent()[0] == 9.5
    assert result._repr_png_().startswith(b"\x89PNG") and result.surface._repr_png_().startswith(b"\x89PNG")
