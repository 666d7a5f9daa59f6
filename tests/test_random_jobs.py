"""Whole jobs drawn from a seed: each length lies within its uncertainty or is not given, and ordinary jobs go through.

benchmarks/random_jobs.py runs thousands of them.
"""

import pytest
from trials import try_job


@pytest.mark.parametrize("seed", range(30))
def test_a_random_job_is_right_or_refused(seed):
    outcome = try_job(seed)
    assert not outcome.faults, str(outcome)
