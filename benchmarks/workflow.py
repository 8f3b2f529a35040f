"""What a config costs, stage by stage: python benchmarks/workflow.py CONFIG [CORES]

It runs in the config's folder, so empty its results/ first to time a run from scratch.
"""

import heapq
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd

from retinaflow.pipeline.folders import CHECKOUT, WORK
from retinaflow.pipeline.plan.job import seconds_to_end
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import usable_project

LAST_LINE = re.compile(
    r"Done in (?P<seconds>\S+) s, with (?P<cpu_s>\S+) s of processor "
    r"and (?P<peak_mb>\d+) of (?P<asked_mb>\d+) MB"
)


def timed_run(config, cores=2, checkout=CHECKOUT):
    """Seconds on the clock and of the processor, with the source and Snakefile of a checkout."""
    config = Path(config).resolve()
    command = [sys.executable, "-m", "snakemake", "-s", checkout / "Snakefile", "--quiet", "all"]
    start, used = time.monotonic(), children_seconds()
    subprocess.run(
        [*command, "--cores", str(cores), "--configfile", config],
        cwd=config.parent,
        env=os.environ | {"PYTHONPATH": str(checkout / "src")},
        check=True,
    )
    return time.monotonic() - start, children_seconds() - used


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_costs(config, cores=2):
    """A row for each job that ran and one for Snakemake itself, and the seconds on the clock.

    Snakemake's `seconds` are those before the first job began.
    """
    config, start = Path(config).resolve(), time.time()
    seconds, cpu_s = timed_run(config, cores)
    with chdir(config.parent):
        logs = [log for log in WORK.rglob("*.log") if log.stat().st_mtime > start]
        ends = {log: LAST_LINE.search(log.read_text()) for log in logs}
        rows = [
            {"stage": job.rule, "job": job, "end": log.stat().st_mtime - start}
            | {k: float(v) for k, v in ends[log].groupdict().items()}
            for job in Plan(usable_project([config])).jobs
            if (log := log_of(job, logs))
        ]
    rest = {
        "stage": "snakemake",
        "cpu_s": cpu_s - sum(row["cpu_s"] for row in rows),
        "seconds": min((row["end"] - row["seconds"] for row in rows), default=seconds),
    }
    return pd.DataFrame([rest, *rows]), seconds


def log_of(job, logs):
    if "fingerprint" in job.wildcards:
        return next((log for log in logs if log.stem.endswith(job.fingerprint)), None)
    study, *names = list(job.names.values()) or [""]
    name = Path(job.rule, ".".join(names) + ".log") if names else f"{job.rule}.log"
    log = WORK / study / "logs" / name if study else WORK / name
    return log if log in logs else None


def predicted_seconds(costs, cores):
    """Of the same jobs on so many cores, each started once those that it needs are done.

    Nothing runs beside Snakemake's start. The rest of its time is added evenly to the jobs.
    """
    own, jobs = costs.iloc[0], costs.iloc[1:]
    overhead = max(own["cpu_s"] - own["seconds"], 0) / len(jobs)
    seconds = dict(zip(jobs["job"], jobs["cpu_s"] + overhead, strict=True))
    waiting = {job: {*job.needs, *job.after} & seconds.keys() for job in seconds}
    now, running, chains = 0, [], seconds_to_end(list(seconds))
    while waiting or running:
        ready = [job for job, needs in waiting.items() if not needs]
        for job in sorted(ready, key=lambda job: -chains[job.title])[: cores - len(running)]:
            del waiting[job]
            heapq.heappush(running, (now + seconds[job], id(job), job))
        now, _, done = heapq.heappop(running)
        for needs in waiting.values():
            needs.discard(done)
    return own["seconds"] + now


def print_costs(config, cores=2):
    costs, seconds = run_costs(config, cores)
    if len(costs) == 1:
        sys.exit("No job ran. Empty results/ to time a run from scratch.")
    table = costs.groupby("stage", sort=False).agg(
        jobs=("cpu_s", "size"),
        cpu_s=("cpu_s", "sum"),
        longest_s=("cpu_s", "max"),
        peak_mb=("peak_mb", "max"),
        asked_mb=("asked_mb", "max"),
    )
    print(table.round(1).to_string())
    over, total = (costs["peak_mb"] > costs["asked_mb"]).sum(), costs["cpu_s"].sum()
    print(f"{total:.0f} CPU s, {seconds:.0f} s on the clock with {cores} core(s)")
    gains = (f"{total / predicted_seconds(costs, n):.1f} times on {n}" for n in (2, 8))
    print(f"The jobs' times and dependencies predict {' and '.join(gains)} cores")
    print(f"{over} job(s) took more memory than they asked for")
    return costs


if __name__ == "__main__":
    print_costs(*sys.argv[1:])
