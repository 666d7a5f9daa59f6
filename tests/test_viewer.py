"""The report in a real browser: on a desktop, on a phone and in print."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from benches import BUMP, CROSSED, scanned
from optics import X, Y
from pages import PHONE, assert_fits_a_phone, drag, number_in, opened, point
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.report import packing, render_page, summarise
from clearfringe.results import Flag
from clearfringe.results.flags import flagged

NAME = "a&b '{{ 1 }}' ü" if sys.platform == "win32" else "<img src=x onerror=alert(1)><!--<script>{{ 1 }}"
LEFT, TOP = 10, 5
RIG = CROSSED + "height_range_mm = [-5, 20]"
DENT = -1.5 * np.exp(-((X - 40) ** 2 + (Y - 120) ** 2) / (2 * 3**2))
LIMITS = """
[[check]]
kind = "valid"
region_px = "all"
name = "</script><b>top"

[[check]]
kind = "flatness"
name = "seat"
region_px = [20, 100, 50, 40]
fit = "plane"
filter_mm = 0
outliers_percent = 0
limit_mm = 0.6
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    part, plane = save(root / NAME / "frames", scanned(BUMP + DENT, 4)), save(root / "plane", scanned(0.0, 4, 1))
    options = "--rig", write(root / "rig.toml", RIG), "--tolerances", write(root / "limits.toml", LIMITS)
    status = command("measure", part, *options, "--reference", plane, "--region", "10,5,190,150", "-o", root / "out")
    assert status.exit_code == 3
    return root / "out"


@pytest.fixture
def page(browser, out):
    with opened(browser, out / "report.html") as page:
        yield page


def readings(page):
    """The pixel that is read, and each layer's text there."""
    x, y = map(int, re.findall(r"\d+", page.inner_text("#place")))
    names, texts = (page.locator(f"#readings {tag}").all_inner_texts() for tag in ("span", "output"))
    return x, y, dict(zip(names, texts, strict=True))


def peak_to_valley(page):
    return number_in(page.inner_text("#profile output").split("peak to valley")[1])


def columns_in_view(page):
    ticks = page.locator("#map > .plot .tick.x").all_inner_texts()
    return float(ticks[0]), float(ticks[-1])


def test_the_page_names_the_part_and_every_layer_reads_true_at_the_sensors_pixel(page, out):
    assert page.inner_text("h1") == NAME and page.inner_text("#verdict") == "Fail"
    assert "</script><b>top" in page.inner_text("#checks") and not page.locator("img, b").count()
    assert page.locator("#steps circle title").all_text_contents()[1] == "Frame 2: 90.0°"
    shares = [number_in(text) for text in page.locator("#budget td:has(.bar)").all_inner_texts()]
    assert sum(shares) == pytest.approx(100, abs=2)

    stored, area = cf.load(out), page.locator("#map > .plot .area")
    page.mouse.move(*point(area, 0.6, 0.5))
    x, y, read = readings(page)
    pixel = y - TOP, x - LEFT
    assert abs(number_in(read["Height"]) - stored.surface.z_mm[pixel]) < 0.5 * stored.surface.sigma_mm[pixel]
    assert abs(number_in(read["Wrapped phase"]) - stored.wrapped[pixel]) < 0.5 * stored.sigma[pixel]
    assert number_in(read["Height"]) == pytest.approx(BUMP[y, x], abs=0.2) and BUMP[y, x] > 5
    assert read["Why a pixel was dropped"] == "measured" and read["Deviation: seat"] == "not judged"

    page.mouse.down()
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Shift+ArrowUp")
    assert readings(page)[:2] == (x + 1, y - 10)
    assert f"from x {x + 1 - 32}, y {y - 10 - 32}" in page.inner_text("#close-up output")
    removed = number_in(page.inner_text("#close-up output").split("About")[1])
    assert removed == pytest.approx(summary(out)["median_raw_sigma"], rel=0.25)


def test_choosing_a_check_goes_to_its_worst_point_and_the_layers_share_the_view(page):
    page.click("#checks >> text=seat")
    x, y, read = readings(page)
    assert abs(x - 40) <= 1 and abs(y - 120) <= 1 and number_in(read["Deviation: seat"]) < -1
    assert page.locator("#profile .limit").count() == 2 and peak_to_valley(page) > 1
    marker = page.locator("#map .worst").bounding_box()
    page.mouse.move(marker["x"] + marker["width"] / 2, marker["y"] + marker["height"] / 2)
    assert readings(page)[:2] == (x, y)

    first, last = columns_in_view(page)
    page.select_option("#layer", "Modulation")
    assert columns_in_view(page) == (first, last) and last < 100
    page.check("#drag-pan")
    drag(page, page.locator("#map > .plot .area"), (0.9, 0.5), (0.1, 0.5))
    assert columns_in_view(page)[0] > first + 30


def test_dragging_draws_a_profile_and_the_surface_stays_in_its_frame(page):
    area = page.locator("#map > .plot .area")
    drag(page, area, (0.15, 0.5), (0.85, 0.5))
    assert peak_to_valley(page) > 11
    drag(page, area, (0.15, 0.05), (0.85, 0.05))
    assert peak_to_valley(page) < 3

    canvas = page.locator("#surface > canvas")
    inked = """canvas => {
      const { width, height } = canvas, copy = new OffscreenCanvas(width, height);
      const pen = copy.getContext("2d", { willReadFrequently: true });
      pen.drawImage(canvas, 0, 0);
      const ink = (...box) => pen.getImageData(...box).data.some(Boolean);
      return [[0, 0, width, 1], [0, height - 1, width, 1], [0, 0, 1, height], [width - 1, 0, 1, height]]
        .some((edge) => ink(...edge)) ? "at an edge" : canvas.toDataURL();
    }"""
    before = canvas.evaluate(inked)
    page.fill("#surface input", "1")
    drag(page, canvas, (0.5, 0.5), (0.7, 0.8))
    assert len(before) > 20_000 and len(after := canvas.evaluate(inked)) > 5000 and after != before


def test_a_thinned_page_keeps_a_groove_and_every_dropped_pixel_and_says_so(browser, out, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "TRUE_PIXELS", 2000)
    monkeypatch.setattr(packing, "_PATCH_SIDE", 16)
    stored = cf.load(out)
    x, y = np.broadcast_arrays(*stored.view.pixels)
    flags = flagged(stored.flags, (x == 41) & (y == 92), Flag.SHADOW_RIM)
    heights = DENT[TOP:-5, LEFT:].astype(np.float32) - 3 * (x == 151)
    result = replace(stored, surface=replace(stored.surface, z_mm=heights, flags=flags).within(flags == 0))
    judgement = cf.read_tolerances(out.parent / "limits.toml").judge(result)
    html = render_page("thinned", None, result, summarise(result, {}, judgement), judgement)
    with opened(browser, write(tmp_path / "report.html", html)) as page:
        page.select_option("#layer", "Height")
        assert peak_to_valley(page) == pytest.approx(3, abs=0.01) and "Thinned" in page.inner_text("#profile output")
        assert readings(page)[:2] == (40, 120) and number_in(readings(page)[2]["Height"]) == pytest.approx(-1.5, 0.01)
        assert "*" not in readings(page)[2]["Height"]
        page.focus("#map > .plot .area")
        for key in (*["Shift+ArrowUp"] * 3, "ArrowDown", "ArrowDown"):
            page.keyboard.press(key)
        assert readings(page)[2]["Why a pixel was dropped"] == "measured" and "*" in readings(page)[2]["Height"]
        page.keyboard.press("ArrowRight")
        read = readings(page)[2]
        assert read["Why a pixel was dropped"] == "a shadow's rim" and read["Height"] == "not measured"


def test_the_policy_lets_no_other_script_run(browser, out, tmp_path):
    html = (out / "report.html").read_text("utf-8").replace("<main>", "<main><script>window.ran = true</script>")
    page = browser.new_page()
    page.goto(write(tmp_path / "report.html", html).as_uri())
    page.wait_for_selector("body[data-drawn]")
    assert page.evaluate("window.ran") is None
    page.close()


def test_a_phone_shows_it_whole_and_a_tap_reads_it(browser, out):
    with opened(browser, out / "report.html", PHONE) as page:
        assert_fits_a_phone(page)
        page.touchscreen.tap(*point(page.locator("#map > .plot .area"), 0.63, 0.5))
        assert number_in(readings(page)[2]["Height"]) > 10


def test_in_print_the_verdict_needs_no_background_and_the_pages_are_few(page):
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4
    assert page.locator("#gallery figcaption").all_text_contents()[0] == "Deviation: seat"
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(verdict).color") == "rgb(179, 38, 30)" and page.is_visible("time")
