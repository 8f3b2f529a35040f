"""What the Snakefile does besides declaring rules."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retinaflow.errors import InputError
from retinaflow.pipeline.demo import write_demo_eyes
from retinaflow.pipeline.plan import Plan


def read_plan(workflow: Any) -> Plan:
    """Of the user's config, or else of the demo."""
    files = workflow.configfiles
    with _short_errors():
        if not files:
            # Not a `configfile:`, which Snakemake would merge into the user's own.
            files = [Path(workflow.basedir, "config", "config.yaml")]
            write_demo_eyes(files[0])
        return Plan.from_config(files, dict(workflow.config_settings.config))


def begin(workflow: Any, plan: Plan) -> None:
    with _short_errors():
        plan.lock()
    if workflow.local_exec:
        # The limit spares a cluster's queue. Each finished job leaves it a timer that wakes the
        # scheduler every second from then on, so a long run would spend its time on that.
        workflow.scheduler.job_rate_limiter = None


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"retinaflow: error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception


def call_python_by_name() -> None:
    """Snakemake puts Python's path into commands unquoted, which fails under "My study/.venv"."""
    if os.name == "posix" and shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]
