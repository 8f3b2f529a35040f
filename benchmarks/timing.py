"""What the benchmarks share. Import it first: it holds every library to one thread."""

import os
import time
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def cpu_seconds(work, repeats=1):
    """The least processor time of `repeats` calls; other programs disturb it less than a clock."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)
