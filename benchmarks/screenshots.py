"""The manual's pictures of the report: python benchmarks/screenshots.py DATA"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

FIGURES = Path(__file__).parents[1] / "docs/figures"
MIRROR = """
wavelength_nm = 654
diameter_mm = 152.2
radius_mm = 1215
conic = -1
known_negative = "spherical"
beam_separation_mm = 14
"""
SCANNER = "--sequence", "sequence.toml", "--rig", "rig.toml", "--tolerances", "limits.toml"


def clearfringe(folder, *words):
    subprocess.run([sys.executable, "-m", "clearfringe", *words], cwd=folder, check=False)


with TemporaryDirectory() as folder, sync_playwright() as driver:
    Path(folder, "bath.toml").write_text(MIRROR)
    clearfringe(folder, "measure", Path(sys.argv[1], "mirror-12").absolute(), "--rig", "bath.toml", "-o", "report")
    clearfringe(folder, "demo", "scanner", "-o", ".")
    clearfringe(folder, "measure", "parts/3", *SCANNER, "-o", "failed-part")
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    for name, height in (("report", 1500), ("failed-part", 1245)):
        page = browser.new_page(viewport={"width": 1200, "height": height})
        page.goto(Path(folder, name, "report.html").as_uri())
        page.wait_for_timeout(3000)  # for the maps to be unpacked
        page.screenshot(path=FIGURES / f"{name}.jpg", quality=85)
