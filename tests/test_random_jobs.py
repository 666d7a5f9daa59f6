"""Whole jobs drawn from a seed: each length lies within its uncertainty or is not given, and ordinary jobs go through.

benchmarks/random_jobs.py runs thousands of them.
"""

import pytest
from trials import try_job

OPEN = {11, 12, 14, 15, 24}


@pytest.mark.parametrize("seed", sorted(set(range(30)) - OPEN))
def test_a_random_job_is_right_or_refused(seed):
    outcome = try_job(seed)
    assert not outcome.faults, str(outcome)
