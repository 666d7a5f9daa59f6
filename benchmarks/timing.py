"""The one way in which the benchmarks take times, and how they print them."""

import time

import numpy as np

ROUNDS = 5


def best_runs(*calls, rounds=ROUNDS):
    """The seconds and the return value of each call's quickest run.

    The calls take turns, so that all meet the same load. A first round, which compiles and warms up, does not count.
    """
    best = [(np.inf, None)] * len(calls)
    for number in range(rounds + 1):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            value = call()
            seconds = time.perf_counter() - start
            if number and seconds < best[index][0]:
                best[index] = seconds, value
    return best


def best_seconds(*calls, rounds=ROUNDS):
    """Those seconds alone. No result is kept, since it would hold memory that the next run could reuse."""

    def forgetting(call):
        def run():
            call()

        return run

    return np.array([seconds for seconds, _ in best_runs(*map(forgetting, calls), rounds=rounds)])


def ms(seconds):
    return f"{1e3 * seconds:,.0f}"


def print_row(*cells):
    print("|" + "".join(f" {cell} |" if cell else " |" for cell in cells), flush=True)


def print_header(*titles, words=(0,)):
    """Of a Markdown table. The columns of `words` align left, and the others right."""
    print()
    print_row(*titles)
    print_row(*("---" if column in words else "--:" for column in range(len(titles))))
