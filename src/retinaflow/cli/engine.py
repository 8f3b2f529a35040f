"""Snakemake as the launcher's child: it reports events, and does not outlive its parent."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

EVENT = "retinaflow-event "
_FIELDS = ("done", "total", "stats", "rule_name", "wildcards", "log", "jobid", "job_id")


def start_snakemake(
    snakefile: Path, config: Path, options: Sequence[str], stdout: int | None = None
) -> "subprocess.Popen[str]":
    """In the working directory. Its events come among the lines of its `stderr`."""
    command = [sys.executable, "-P", "-m", __name__, "--configfile", str(config)]
    command += ["--snakefile", str(snakefile), *options]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=stdout, stderr=pipe, errors="replace")


def _announce(record: logging.LogRecord) -> bool:
    if event := getattr(record, "event", None):
        facts = {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        os.write(2, f"{EVENT}{json.dumps({'event': event, **facts}, default=str)}\n".encode())
    return True


def _die_with_parent() -> None:
    """Even `kill -9` closes the pipe. A run left behind would lock out the one that resumes it."""
    import psutil

    os.read(0, 1)
    jobs = psutil.Process().children(recursive=True)
    for process in [*jobs, psutil.Process()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    import snakemake.cli

    threading.Thread(target=_die_with_parent, daemon=True).start()
    logging.getLogger("snakemake.logging").addFilter(_announce)
    snakemake.cli.main()
