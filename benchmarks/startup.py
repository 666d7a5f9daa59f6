"""How long the command takes to start, and to compile on its first run: python benchmarks/startup.py DATA"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import best_seconds, print_header, print_row

COMMAND = shutil.which("clearfringe", path=Path(sys.executable).parent)


def main(data, folder):
    def run(*words):
        """With Python's compiled files kept, as they are in an installed package."""
        settings = {"NUMBA_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": ""}
        subprocess.run(words, check=True, capture_output=True, env=os.environ | settings)

    demo = partial(run, COMMAND, "demo", "-o", f"{folder}/demo")
    start = time.perf_counter()
    demo()
    first = time.perf_counter() - start
    calls = {
        "`clearfringe demo`, afterwards": demo,
        "`clearfringe measure mirror-12`, with its report": partial(
            run, COMMAND, "measure", data / "mirror-12", "-o", f"{folder}/mirror"
        ),
        "`clearfringe --help`": partial(run, COMMAND, "--help"),
        '`python -c "import numpy"`, to compare': partial(run, sys.executable, "-c", "import numpy"),
    }
    print_header("Command", "Seconds")
    print_row("`clearfringe demo`, the first time", f"{first:.0f}")
    for name, seconds in zip(calls, best_seconds(*calls.values()), strict=True):
        print_row(name, f"{seconds:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), scratch)
