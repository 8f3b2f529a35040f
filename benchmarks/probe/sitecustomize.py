"""On the path of a measured run, this makes each Python process note what it cost as it ends."""

import atexit
import json
import os
import resource
import sys
import time
from pathlib import Path


@atexit.register
def note_cost():
    job = getattr(sys.modules["__main__"], "snakemake", None)
    cost = {
        "stage": getattr(job, "rule", "snakemake"),
        "cpu_s": time.process_time(),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "asked_mb": job.resources.mem_mb if hasattr(job, "rule") else None,
    }
    with Path(os.environ["RETINAFLOW_COSTS"]).open("a") as costs:
        print(json.dumps(cost), file=costs)
