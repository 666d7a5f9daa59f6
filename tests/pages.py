"""Our pages in a browser, as a user handles them."""

import re
from contextlib import contextmanager

DESKTOP = {"viewport": {"width": 1300, "height": 1100}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}

_SPLIT_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.checkVisibility()) continue;
    for (const word of walker.currentNode.data.matchAll(/(?<!\\S)[A-Za-z]{2,20}(?!\\S)/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((part) => part.top)).size > 1) split.push(word[0]);
    }
  }
  return split;
}"""


@contextmanager
def opened(browser, file, device=DESKTOP):
    """The page must raise no error, open no dialog and ask for nothing."""
    page, trouble = browser.new_page(**device), []
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:", "data:")) or trouble.append(request))
    page.goto(file.as_uri())
    assert not trouble  # at once, and not after waiting for a script that will never run
    page.wait_for_selector("body[data-drawn]")
    yield page
    page.close()
    assert not trouble


def assert_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert page.evaluate(_SPLIT_WORDS) == []


def point(element, across, down):
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, element, start, end):
    page.mouse.move(*point(element, *start))
    page.mouse.down()
    page.mouse.move(*point(element, *end))
    page.mouse.up()


def number_in(text):
    return float(re.search(r"-?\d+(\.\d+)?", text)[0])
