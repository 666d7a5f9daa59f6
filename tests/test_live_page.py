"""The live page and its server."""

import json
import urllib.request

import numpy as np
import pytest
from optics import part, record
from pages import PHONE, assert_fits_a_phone

import clearfringe as cf
from clearfringe.live import Rule, Watch
from clearfringe.live.arrivals import Arrival
from clearfringe.live.server import serving
from clearfringe.live.view import LivePage
from clearfringe.report import summarise

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
FRAMES = record(part().light(np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 10))), 7)


def test_it_is_served_on_loopback_under_a_secret_name():
    with serving(LivePage(Watch(Rule()), "mirror")) as address:
        assert address.startswith("http://127.0.0.1:") and json.load(DIRECT.open(f"{address}state"))["frame"] is None
        with pytest.raises(urllib.error.HTTPError, match="404"):
            DIRECT.open(address.rsplit("/", 2)[0] + "/state")


def test_it_follows_the_watch_past_a_lost_request_and_keeps_the_end(browser, tmp_path):
    watch, problems, page = Watch(Rule(tolerance=0)), [], browser.new_page(**PHONE)
    live, facts = LivePage(watch, "<b>mirror"), summarise(cf.measure(FRAMES, denoise=False), {})
    page.on("pageerror", lambda problem: problems.append(problem))
    page.route("**/state", lambda route: route.abort(), times=1)
    with serving(live) as address:
        page.goto(address)
        page.get_by_text("No phase yet").wait_for()
        page.unroute_all()
        arrivals = (Arrival("", frame) for frame in FRAMES[[0, *range(10)]])
        live.end(watch.run(arrivals, 60, bool, id))
        live.conclude(facts, tmp_path)
    page.wait_for_selector("#verdict")
    text = page.inner_text("body")
    assert text.startswith("<b>mirror") and "10 frames used" in text and "left out: 1 had not moved" in text
    assert "because the source ended" in text and str(tmp_path / "summary.json") in text and "Median sigma" in text
    known = sum(np.isfinite(error) for _, error, _ in watch.curves)
    assert page.get_attribute("#error .curve", "d").count(" ") == known
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [200, 200]
    assert_fits_a_phone(page)
    page.close()
    assert not problems


def test_colour_frames_at_rest_are_counted_from_the_start():
    watch = Watch(Rule())
    watch.run((Arrival("", np.dstack([FRAMES[0]] * 3)) for _ in range(3)), 60, bool, id)
    assert LivePage(watch, "mirror").state()["leftOut"] == ["2 had not moved"]


def test_a_watch_that_fails_says_why():
    live = LivePage(Watch(Rule()), "mirror")
    with pytest.raises(cf.CaptureError), serving(live):
        raise cf.CaptureError("The fringes did not move.")
    assert live.state()["outcome"]["text"] == "No result was written. The fringes did not move."
