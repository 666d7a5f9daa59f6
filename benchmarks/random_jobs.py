"""Random whole jobs, each right or refused: python benchmarks/random_jobs.py [COUNT [FIRST_SEED]]"""

import sys
from collections import Counter, defaultdict

from trials import try_job

COLUMNS = ("Jobs", "Ordinary", "Measured", "Refused", "Wrong lengths", "Any fault")


def main(count=3000, first=1000):
    tallies = defaultdict(Counter)
    for seed in range(first, first + count):
        outcome = try_job(seed)
        if outcome.faults:
            print(outcome, flush=True)
        refused = outcome.refusal is not None
        counts = 1, outcome.job.ordinary, not refused, refused, outcome.wrong_lengths, bool(outcome.faults)
        tallies[outcome.job.story[1]].update(dict(zip(COLUMNS, map(int, counts), strict=True)))
    print(f"\n| Rig | {' | '.join(COLUMNS)} |\n| --- |{' --: |' * len(COLUMNS)}")
    for rig, tally in [*sorted(tallies.items()), ("all", sum(tallies.values(), Counter()))]:
        print(f"| {rig} | {' | '.join(str(tally[column]) for column in COLUMNS)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
