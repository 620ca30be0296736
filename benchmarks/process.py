"""The time and peak memory of a whole process."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

# A child starts with its parent's peak memory on record, so a small process stands between this one and the command.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
printed = subprocess.check_output(sys.argv[1:], text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - start, peak, printed]))
"""


class Step(NamedTuple):
    seconds: float
    peak_bytes: int
    printed: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_bytes / 1e9:.1f} GB"


def measure(module, *arguments, **environment):
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise SystemExit(f"{module} failed:\n{done.stderr}")
    return Step(*json.loads(done.stdout))
