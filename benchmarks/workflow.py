"""What a config costs, stage by stage: python benchmarks/workflow.py CONFIG [CORES]

It runs in the config's folder, so empty its results/ first to time a run from scratch. Linux only.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

HERE = Path(__file__).resolve().parent


def run_costs(config, cores=2):
    """One row for each process, and the seconds on the clock."""
    config = Path(config).resolve()
    command = [sys.executable, "-m", "snakemake", "-s", HERE.parent / "Snakefile", "--quiet", "all"]
    with TemporaryDirectory() as folder:
        costs = Path(folder, "costs.jsonl")
        path = os.pathsep.join(filter(None, [str(HERE / "probe"), os.environ.get("PYTHONPATH")]))
        start = time.monotonic()
        subprocess.run(
            [*command, "--cores", str(cores), "--configfile", config],
            cwd=config.parent,
            env=os.environ | {"PYTHONPATH": path, "RETINAFLOW_COSTS": str(costs)},
            check=True,
        )
        return pd.read_json(costs, lines=True), time.monotonic() - start


def print_costs(config, cores=2):
    costs, seconds = run_costs(config, cores)
    table = costs.groupby("stage", sort=False).agg(
        jobs=("cpu_s", "size"),
        cpu_s=("cpu_s", "sum"),
        peak_mb=("peak_mb", "max"),
        asked_mb=("asked_mb", "max"),
    )
    print(table.round(1).to_string())
    over = (costs["peak_mb"] > costs["asked_mb"]).sum()
    print(f"{costs['cpu_s'].sum():.0f} CPU s, {seconds:.0f} s on the clock with {cores} core(s)")
    print(f"{over} job(s) took more memory than they asked for")
    return costs


if __name__ == "__main__":
    print_costs(*sys.argv[1:])
