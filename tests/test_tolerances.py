"""A pass is safe, a fail is real, and what lies between is said to."""

import numpy as np
import pytest
from benches import BLOCK, CROSSED, scanned
from optics import X, Y
from shell import command, save, summary, write

import clearfringe as cf

RULES = 'fit = "plane"\nfilter_mm = 3\noutliers_percent = 0.1\n'
FLAT = f'[[check]]\nkind = "flatness"\nregion_px = [90, 10, 100, 140]\n{RULES}'
STEP = f'[[check]]\nkind = "step"\nregion_px = [32, 58, 36, 44]\nbase_px = [0, 0, 200, 40]\nnominal_mm = 2\n{RULES}'
DENT = np.exp(-((X - 140) ** 2 + (Y - 80) ** 2) / 200)


@pytest.fixture(autouse=True)
def bench(here):
    save("plane", scanned(0.0, seed=9)), write("rig.toml", CROSSED + "height_range_mm = [-5, 15]")


def measured(height, **options):
    return cf.measure(scanned(height), rig=cf.read_rig("rig.toml"), reference=cf.read_frames("plane"), **options)


def judged(text, result):
    return cf.read_tolerances(write("limits.toml", text)).judge(result)


@pytest.mark.parametrize(
    ("height", "verdict", "status"),
    [(2.0, "pass", 0), (2.3, "inconclusive", 4), (1.7, "inconclusive", 4), (2.6, "fail", 3)],
)
def test_the_verdict_sets_the_exit_status_and_opens_the_report(height, verdict, status, here):
    save("part", scanned(height * BLOCK)), write("limits.toml", STEP + "limit_um = 300")
    run = command("measure part --rig rig.toml --reference plane --tolerances limits.toml -o out")
    assert (run.exit_code, summary("out")["verdict"]) == (status, verdict) and f"step: {verdict}" in run.stdout
    assert summary("out")["checks"][0]["value"] == pytest.approx(1e3 * (height - 2), abs=15)
    assert command("analyse out --tolerances limits.toml").exit_code == status
    assert f'id="verdict" data-verdict="{verdict}"' in (here / "out/report.html").read_text("utf-8")


def test_flatness_sees_a_dent_but_not_a_speck_and_noise_alone_never_fails():
    assert judged(FLAT + "limit_mm = 0.3", measured(-0.6 * DENT)).verdict == "fail"
    flat = measured(0.0)
    flat.surface.z_mm[50, 120] += 1
    assert judged(FLAT + "limit_mm = 0.3", flat).verdict == "pass"
    raw = FLAT.replace("filter_mm = 3", "filter_mm = 0").replace("0.1", "0")
    assert judged(raw + "limit_mm = 0.001", measured(0.0, denoise=False)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("hidden", "extra", "verdict"),
    [
        (3, "", "pass"),
        (10, "", "inconclusive"),
        (10, "least_valid_percent = 85", "pass"),
        (100, "", "could not measure"),
    ],
)
def test_a_pass_needs_the_region_measured(hidden, extra, verdict):
    assert (
        judged(f"{FLAT}limit_mm = 0.3\n{extra}", measured(0.0, mask=(X < 90) | (90 + hidden <= X))).verdict == verdict
    )


def test_the_worst_check_decides():
    valid = '[[check]]\nkind = "valid"\nregion_px = [0, 0, 200, 160]\nleast_valid_percent = 99\n'
    result = measured(2.0 * BLOCK, mask=Y < 155)
    judgement = judged(f"{STEP}limit_mm = 0.3\n{valid}", result)
    assert judgement.verdict == "fail" and [outcome.verdict for outcome in judgement.outcomes] == ["pass", "fail"]
    assert judged(valid.replace("[0, 0, 200, 160]", '"all"'), result).verdict == "pass"  # the mask's doing


def test_a_golden_part_is_the_nominal_shape():
    save("good", scanned(3 * DENT, seed=5))
    command("measure good --rig rig.toml --reference plane -o golden")
    text = f'[[check]]\nkind = "golden"\ngolden = "golden"\nregion_px = "all"\nlimit_mm = 0.25\n{RULES}'
    assert [judged(text, measured(depth * DENT)).verdict for depth in (3, 3.7)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FLAT, "check 1: give one of `limit_mm`"),
        (FLAT.replace("filter_mm = 3", "limit_mm = 1"), "missing key `filter_mm`"),
        (FLAT + "limt_mm = 1", "Did you mean `limit_mm`"),
        (2 * (FLAT + "limit_mm = 1\n"), "two checks are called"),
        (FLAT.replace("140]", "900]") + "limit_mm = 1", "not within"),
        (FLAT.replace("= 3", "= 300") + "limit_mm = 1", "as wide as its region"),
        (FLAT + "limit_mm = 1\nleast_valid_percent = 0.99", "in percent, so write 99"),
        (STEP.replace('"plane"', '"minimum-zone"') + "limit_mm = 1", "is for flatness"),
        ("", "missing key `check`"),
    ],
)
def test_a_mistake_in_the_tolerances_is_named(text, cause):
    with pytest.raises(cf.CaptureError, match=cause):
        judged(text, measured(0.0))


def test_a_base_counts_without_its_region_and_must_be_clear_of_the_step():
    surface, around = measured(2.0 * BLOCK, denoise=False).surface, [10, 30, 80, 100]
    assert cf.step_height(surface, BLOCK, surface.view.mask(around)).value_mm == pytest.approx(2, abs=0.02)
    enclosed = STEP.replace("[0, 0, 200, 40]", str(around)) + "limit_mm = 0.1"
    outcome = judged(enclosed.replace("[32, 58, 36, 44]", "[26, 51, 49, 59]"), surface).outcomes[0]
    assert outcome.verdict == "pass" and abs(outcome.value) < 0.02
    with pytest.raises(cf.CaptureError, match="two levels"):
        judged(enclosed, surface)
    with pytest.raises(cf.CaptureError, match="two levels"):
        cf.step_height(surface, surface.view.mask((32, 58, 36, 44)), Y < 56)
    with pytest.raises(cf.CaptureError, match="within the region"):
        cf.step_height(surface, X < 100, X < 20)


def test_a_region_beside_tolerances_is_not_passed_over():
    told = command("analyse out --tolerances limits.toml --region 0,0,20,20")
    assert told.exit_code == 2 and "region_px" in told.stderr
