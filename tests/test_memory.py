"""Large maps reuse the memory of dead ones, and never that of a live one."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from clearfringe.numerics import memory
from clearfringe.numerics.memory import copied_map, empty_map


@pytest.mark.parametrize("shape", [(400, 400), (1000, 1000)])
def test_memory_is_reused_only_when_the_last_view_has_gone(shape):
    values = copied_map(7, shape)
    address, corner = values.ctypes.data, values.T[:2, :2].view(np.int32)
    del values
    assert copied_map(0, shape).ctypes.data != address
    assert (corner.view(np.float32) == 7).all()
    del corner
    assert empty_map(shape).ctypes.data == address


def test_threads_never_share_a_map():
    def is_undisturbed(number):
        return all((copied_map(number, (400, 400)) == number).all() for _ in range(100))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_undisturbed, range(8)))


def test_no_more_than_the_limit_is_kept(monkeypatch):
    monkeypatch.setattr(memory, "MOST_KEPT", 2**22)
    tracemalloc.start()
    for rows in (500, 700, 900, 1300, 1900):
        empty_map((rows, 271))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 1.01 * 2**22
