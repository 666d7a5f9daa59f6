"""Frames as they arrive, and how to keep up with a camera that will not wait."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

POLL_SECONDS = 0.05
SPOILT = np.empty((0, 0))  # stands for a frame that did not arrive whole

Frames = Generator[np.ndarray | None, None, None]  # of a camera, with None while it waits


class Arrival(NamedTuple):
    name: str
    pixels: np.ndarray | None  # grey or RGB, and None where only counts arrive
    skipped: int = 0  # frames before this one that came faster than they were used
    unreadable: int = 0
    existing: bool = False  # whether its file was there before the watch began
    orientation: int | None = None  # the tag by which viewers turn it
    lossy: bool = False  # whether compression may have mixed its colours


def newest(frames: Frames, name: str, lossy: bool = False) -> Generator[Arrival | None, None, None]:
    """Read `frames` on a thread of their own, and pass on only the newest each time."""
    slot: queue.Queue[tuple[int, np.ndarray]] = queue.Queue()
    done, failures, spoilt = threading.Event(), [], 0

    def read() -> None:
        nonlocal spoilt
        try:
            with closing(frames):
                number = 0
                for pixels in frames:
                    if done.is_set():
                        break
                    if pixels is SPOILT:
                        spoilt += 1
                    elif pixels is not None:
                        with suppress(queue.Empty):
                            slot.get_nowait()
                        slot.put((number := number + 1, pixels))
        except Exception as error:  # raised again on the caller's thread
            failures.append(error)

    reader, last, told = threading.Thread(target=read, daemon=True), 0, 0
    reader.start()
    try:
        while reader.is_alive() or not slot.empty() or told < spoilt:
            if untold := spoilt - told:
                told += untold
                yield Arrival(name, None, unreadable=untold)
            try:
                number, pixels = slot.get(timeout=POLL_SECONDS)
            except queue.Empty:
                yield None
            else:
                yield Arrival(f"{name}:{number}", pixels, number - last - 1, lossy=lossy)
                last = number
        if failures and not last:  # after the first frame, any failure is a lost camera, and what came still counts
            raise failures[0]
    finally:
        done.set()
        reader.join(2)
