"""Large maps reuse the memory of dead ones, and never that of a live one."""

import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest

from clearfringe.numerics.memory import copied_map, empty_map


@pytest.mark.parametrize("shape", [(400, 400), (1000, 1000)])
def test_memory_is_reused_only_when_the_last_view_has_gone(shape):
    values = copied_map(7, shape)
    address, corner = values.ctypes.data, values.T[:2, :2].view(np.int32)
    del values
    assert copied_map(0, shape).ctypes.data != address
    assert (corner.view(np.float32) == 7).all()
    del corner
    # Other tests' maps may have made room below it, which is used first.
    later = [empty_map(shape) for _ in range(2**29 // (4 * shape[0] * shape[1]))]
    assert any(abs(one.ctypes.data - address) < one.nbytes for one in later)


def test_threads_never_share_a_map():
    def is_undisturbed(number):
        return all((copied_map(number, (400, 400)) == number).all() for _ in range(100))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_undisturbed, range(8)))


def test_maps_that_overflow_the_arena_are_ordinary_arrays_and_all_are_traced():
    tracemalloc.start()
    maps = [empty_map((5000, 5000), np.int32) for _ in range(7)]  # untouched, so they take no memory
    assert tracemalloc.get_traced_memory()[0] == pytest.approx(7e8, rel=0.01)
    assert not any(np.may_share_memory(*pair) for pair in combinations(maps, 2))
    assert all(one.flags.carray and one.dtype == np.int32 for one in maps)
    del maps
    assert tracemalloc.get_traced_memory()[0] < 1e6
    tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_its_own_maps():
    values = copied_map(7, (400, 400))
    child = multiprocessing.get_context("fork").Process(target=values.fill, args=(0,))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert (values == 7).all()
