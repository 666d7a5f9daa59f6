"""How long the command takes to start, and to compile on its first run: python benchmarks/startup.py"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import best_seconds

COMMAND = shutil.which("clearfringe", path=Path(sys.executable).parent)


def run(*words, **environment):
    start = time.perf_counter()
    subprocess.run(words, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - start


helped, imported = best_seconds(lambda: run(COMMAND, "--help"), lambda: run(sys.executable, "-c", "import numpy"))
print(f"clearfringe --help: {1e3 * helped:.0f} ms; importing NumPy: {1e3 * imported:.0f} ms")
with tempfile.TemporaryDirectory() as folder:
    first, second = (run(COMMAND, "demo", "-o", f"{folder}/out", NUMBA_CACHE_DIR=folder) for _ in range(2))
print(f"clearfringe demo: {first:.1f} s at first, then {second:.1f} s")
