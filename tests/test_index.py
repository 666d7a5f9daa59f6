"""A batch's index page in a real browser."""

import pytest
from pages import PHONE, assert_fits_a_phone, opened, point
from shell import write

from clearfringe.report.index import Entry, Index
from clearfringe.results import Outcome, Verdict

SERIAL = "SN" + "0123456789" * 12


def part(name, flatness, coverage=Verdict.PASS):
    verdict = Verdict.FAIL if flatness > 10 else Verdict.PASS
    checks = [
        Outcome("coverage", coverage, 0.99, "", 99.0, 0.0, 95.0, "%"),
        Outcome("<i>seat", verdict, 0.99, "peak to valley", flatness, 0.5, 10.0, "um"),
    ]
    return Entry(name, verdict, "new", checks=checks, valid_share=0.99, median_sigma_rad=0.01, has_report=True)


@pytest.fixture
def file(tmp_path):
    index, refused = Index(), Entry("empty", Verdict.UNMEASURED, "failed", "It holds no frames.")
    for entry in (part("part 9", 8.0), refused, part("part 10", 12.0, Verdict.INCONCLUSIVE), part(SERIAL, 2.0)):
        index.add(entry)
    return write(tmp_path / "index.html", index.render("line", "results.csv"))


def test_the_index_leads_with_the_failed_check_and_sorts_and_filters(browser, file):
    with opened(browser, file) as page:

        def names():
            return page.locator("tbody th:visible").all_inner_texts()

        assert names() == ["part 10", "empty", "part 9", SERIAL]
        assert page.inner_text("tbody .wide").startswith("<i>seat: 12.00 ± 0.50 um") and not page.locator("i").count()
        assert page.get_attribute("header a", "href") == "./results.csv"
        page.click("thead >> text=seat")
        assert names() == [SERIAL, "part 9", "part 10", "empty"]
        page.click("thead >> text=seat")
        assert names() == ["part 10", "part 9", SERIAL, "empty"]
        page.click("thead >> text=Part")
        assert names() == ["empty", "part 9", "part 10", SERIAL]
        page.uncheck("[value=fail]")
        page.fill("#search", "PART")
        assert names() == ["part 9"]

        chart = page.locator("#charts figure", has_text="seat")
        page.mouse.move(*point(chart.locator(".area"), 0.6, 0.1))
        assert chart.locator("output").inner_text() == "part 10: 12.00 um"


def test_long_serial_numbers_fit_a_phone(browser, file):
    with opened(browser, file, PHONE) as page:
        assert_fits_a_phone(page)
        assert page.evaluate("parts.scrollWidth") <= PHONE["viewport"]["width"]
