"""What goes into the report, and results in a notebook and read back."""

import shutil
import tempfile
from dataclasses import fields, replace

import jinja2
import numpy as np
import pytest
from benches import BUMP, CROSSED, scanned
from shell import command, save, summary, write

import clearfringe as cf
from clearfringe.report import render_page, summarise, thinning
from clearfringe.report.caching import kept, page_cache
from clearfringe.report.digits import held, significant
from clearfringe.report.layers import without_strays
from clearfringe.report.naming import part_name
from clearfringe.report.privacy import without_folders
from clearfringe.results import Budget, Provenance, View
from clearfringe.results.summary import Stamp
from clearfringe.results.wording import percent


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    part, plane = save(root / "part", scanned(BUMP, 6)), save(root / "plane", scanned(0.0, 6, 1))
    options = "--rig", write(root / "rig.toml", CROSSED), "--reference", plane, "--no-report"
    assert command("measure", part, *options, "--region", "10,5,190,150", "-o", root / "out").exit_code == 0
    return root / "out"


@pytest.mark.parametrize("block", [2, 3, 4, 7])
@pytest.mark.parametrize("width", [1, 3])
def test_thinning_keeps_grooves_and_spikes_wherever_they_lie_and_invents_no_value(block, width, rng):
    for start in range(40, 40 + block):
        values = rng.normal(0, 0.01, (61, 101)).astype(np.float32)
        values[:, start : start + width] -= 1.1
        values[start, 80], values[:9, :20] = 5, np.nan
        thinned = thinning.extremes(values, block)
        assert (np.nanmin(thinned, axis=1) < -1).all() and np.nanmax(thinned) == 5
        assert np.isin(thinned[np.isfinite(thinned)], values).all() and np.isnan(thinned[0, 0])


def test_a_figure_has_the_digits_that_its_uncertainty_leaves():
    assert [held(693.12789, sigma) for sigma in (0.16, 0.0996, 27.0, 240.0)] == ["693.13", "693.13", "693", "690"]
    assert held(-0.0001, 0.5) == "0.00" and held(1234.56789, 1e-9) == "1234.57"
    assert [significant(value, 2) for value in (0.0000123, 9.96, 1234.0, 0.0)] == ["0.000012", "10", "1200", "0"]


def test_a_share_reads_as_none_or_all_only_if_it_is():
    shares = 0, 0.00012, 0.53, 0.9972, 0.999999, 1
    assert list(map(percent, shares)) == ["0 %", "0.012 %", "53 %", "99.72 %", "99.99 %", "100 %"]


def test_a_title_names_the_part_and_not_its_folder_of_frames(tmp_path):
    sources = "SN 17/Frames", "SN 17/raw/images.tif", "SN 17"
    assert {part_name(tmp_path / source) for source in sources} == {"SN 17"}


@pytest.mark.parametrize("shape", [(1200, 1250), (12, 100_000)])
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


def test_marks_of_missing_samples_do_not_reach_the_page(out):
    result = cf.load(out)
    frame = result.background.copy()
    frame[0, :2] = np.finfo(np.float32).max, np.finfo(np.float32).min
    assert "e+38," not in render_page("marked", frame, result, summarise(result, {}))


def test_a_surface_with_no_error_budget_claims_no_sigma(out):
    stored = cf.load(out)
    result = replace(stored, surface=replace(stored.surface, budget=Budget(())))
    page = render_page("part", None, result, summarise(result, {}))
    assert "sigma unknown" in page and "Sigma of the height" not in page and "Error budget" not in page


def test_only_a_report_of_a_batch_links_to_an_index(out):
    result = cf.load(out)
    alone, in_batch = (without_folders(summarise(result, {}, stamp=stamp)) for stamp in (None, Stamp("/line/7", "")))
    assert "index.html" not in render_page("part", None, result, alone)
    assert 'href="../index.html"' in render_page("part", None, result, in_batch)


def test_stray_islands_are_told_from_a_part_in_many_pieces():
    pads = np.kron(np.indices((9, 9)).prod(axis=0) % 2, np.ones((12, 12))).astype(bool)
    speckled = pads.copy()
    speckled[2, 2] = True
    np.testing.assert_array_equal(without_strays(speckled), pads)


def test_load_gives_back_what_was_measured(out):
    root, stored = out.parent, cf.load(out)
    part, plane = (cf.read_capture(root / name, region=(10, 5, 190, 150)) for name in ("part", "plane"))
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


def test_what_is_kept_between_runs_is_made_once_and_again_if_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert kept("table", 3, lambda: b"abc") == kept("table", 3, pytest.fail) == b"abc"
    (file,) = tmp_path.rglob("*table")
    file.write_bytes(b"a")
    assert kept("table", 3, lambda: b"def") == b"def"
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert kept("table", 3, lambda: b"ghi") == b"ghi"


def test_a_template_renders_from_a_cache_that_is_cut_short_or_gone(tmp_path, monkeypatch):
    def rendered():
        environment = jinja2.Environment(loader=jinja2.DictLoader({"page": "{{ 6 * n }}"}), bytecode_cache=cache)
        return environment.get_template("page").render(n=7)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cache = page_cache()
    assert rendered() == rendered() == "42"
    (file,) = tmp_path.rglob("clearfringe-*")
    file.write_bytes(file.read_bytes()[:30])
    assert rendered() == "42"
    shutil.rmtree(cache.directory)
    assert rendered() == "42"
