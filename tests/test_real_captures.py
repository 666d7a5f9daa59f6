import numpy as np
import pytest

import clearfringe as cf


@pytest.mark.parametrize(
    ("name", "gaps", "share"),
    [
        ("mirror-12", [60] * 11, (0.5, 0.56)),
        ("mirror-6", [90, 71, 78, 58, 80], (0.5, 0.56)),
        ("fresnel-4", [48, 56, 68], (0.99, 1)),
        ("lens-4", [90] * 3, (0.9, 0.95)),
        ("espi-6", [58] * 5, (0.9, 1)),
    ],
)
def test_steps_and_the_lit_area_are_found(name, gaps, share, real_data):
    result = cf.measure(cf.read_frames(real_data / name))
    np.testing.assert_allclose(np.degrees(np.diff(result.steps)), gaps, atol=9)
    assert share[0] <= result.valid.mean() <= share[1]


def test_a_folder_of_several_patterns_is_refused_and_one_group_of_it_is_measured(real_data):
    frames = cf.read_frames(real_data / "calibrated-scan/frames", region=(400, 350, 560, 520))
    with pytest.raises(cf.CaptureError, match="one fringe pattern"):
        cf.measure(frames)
    assert not cf.measure(frames[:12]).valid[:, :30].any()  # the black surround


def test_faults_that_cancel_over_one_fringe_are_refused(real_data):
    with pytest.raises(cf.CaptureError, match="do not determine"):
        cf.measure(cf.read_frames(real_data / "mirror-12", region=(384, 198, 64, 64)))
