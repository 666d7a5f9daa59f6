"""The terminal's side of `clearfringe watch`."""

import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np

from clearfringe.cli.terminal import say
from clearfringe.live import Watch, open_source, view
from clearfringe.results import Capture, Phasor, View


def follow(watch: Watch, source: str, timeout: float, show: bool, progress: Callable[[str], None]) -> str | None:
    """Run the watch with its live view. Returns why it ended, unless its rule came to hold."""
    with ExitStack() as stack:
        arrivals = stack.enter_context(closing(open_source(source)))
        interrupted = stack.enter_context(_noting_ctrl_c())
        say(f"Watching {source}. Ctrl-C writes the best result so far.", error=True)
        if show:
            address = stack.enter_context(view.serving(watch))
            say(f"Live view: {address}", error=True)
            if sys.stderr.isatty():
                webbrowser.open(address)
        return watch.run(arrivals, timeout, interrupted.is_set, lambda watch: progress(view.status_line(watch)))


def harvest(watch: Watch) -> tuple[Phasor, Capture]:
    """The best phasor, and the names of its frames. The last frame stands in for all of them."""
    raw, numbers = watch.estimator.result()
    assert watch.frame is not None
    frames = np.broadcast_to(watch.frame, (len(numbers), *watch.frame.shape))
    return raw, Capture(frames, [watch.names[n] for n in numbers], View.whole(frames.shape))


def account(watch: Watch, raw: Phasor, ending: str | None) -> tuple[list[str], dict[str, Any]]:
    """What a live measurement adds to the findings and to the summary."""
    goal = f"tolerance of {watch.rule.tolerance:g} rad" if watch.rule.stop == "error" else f"rule {watch.rule.stop}"
    outcome = f"The {goal} was not met, because {ending}" if ending else f"The {goal} was met"
    findings = [f"{outcome}: the predicted error before denoising is {raw.rms_sigma:.2g} rad."]
    if left_out := +watch.left_out:
        findings.append(f"Frames left out: {', '.join(f'{count} {reason}' for reason, count in left_out.items())}.")
    gamma = watch.estimator.pca.gamma
    live = {
        "met": not ending,
        "error": raw.rms_sigma,
        "gamma": gamma if np.isfinite(gamma) else None,
        "left_out": left_out,
    }
    return findings, live


@contextmanager
def _noting_ctrl_c() -> Iterator[threading.Event]:
    """Note Ctrl-C and carry on, since an exception could land in the middle of an update."""
    noted = threading.Event()
    usual = {number: signal.signal(number, lambda *_: noted.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield noted
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
