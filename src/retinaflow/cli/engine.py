"""Snakemake as the launcher's child: it reports events, and does not outlive its parent."""

import json
import logging
import os
import threading
from contextlib import suppress

EVENT = "retinaflow-event "
_FIELDS = ("done", "total", "stats", "rule_name", "log", "jobid", "job_id")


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
    import snakemake.logging

    threading.Thread(target=_die_with_parent, daemon=True).start()
    snakemake.logging.logger.addFilter(_announce)
    snakemake.cli.main()
