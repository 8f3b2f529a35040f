"""What the Snakefile does besides declaring rules."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from retinaflow import patches
from retinaflow.demo.writing import write_demo_eyes
from retinaflow.errors import InputError, Problem
from retinaflow.framework.searches import ClassifierSearch
from retinaflow.pipeline.folders import RESULTS
from retinaflow.pipeline.jobs import running
from retinaflow.pipeline.jobs.arguments import TaskStep
from retinaflow.pipeline.jobs.launcher import Launcher
from retinaflow.pipeline.plan.ownership import lock_results, prepare_results
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import usable_project


def read_plan(workflow: Any, config: dict[str, Any], demo: Path) -> Plan:
    """Of the config that Snakemake, or the workflow around this module, gave. Else of the demo."""
    patches.call_python_by_name()
    forks = workflow.is_main_process and sys.platform == "linux"  # elsewhere that is not safe
    if forks:
        patches.launch_scripts_by(_launcher().run, marker=running.__name__)
    files, overrides = workflow.configfiles, dict(workflow.config_settings.config)
    as_given: dict[str, Any] = {}
    for values in (*map(load_configfile, files), overrides):
        update_config(as_given, values or {})
    with _short_errors():
        # The files themselves are read where possible: they keep `007` as typed, and have lines.
        if config != as_given:
            files, overrides = [], config
        elif not files and "studies" not in config:
            files = [demo]  # not a `configfile:`, which Snakemake would merge into the user's own
            write_demo_eyes(demo)
        plan = Plan(usable_project(files, overrides))
    steps = (job.arguments.step for job in plan.jobs if isinstance(job.arguments, TaskStep))
    if forks and any(isinstance(step, ClassifierSearch) for step in steps):
        _launcher().later_modules.append("sklearn.linear_model")
    return plan


@cache
def _launcher() -> Launcher:
    """It is started before the plan is made, so that it has loaded when the first job is due."""
    return Launcher()


def conda_environment(workflow: Any, file: str) -> str:
    """What `--sdm conda` activates: the environment that made the plan, and so its fingerprints."""
    methods = {method.name for method in workflow.deployment_settings.deployment_method}
    if "CONDA" not in methods:
        return file
    with _short_errors():
        if not Path(sys.prefix, "conda-meta").is_dir():
            what = "jobs need retinaflow and the libraries that planned them"
            remedy = "Leave the option out, or run from the environment of envs/environment.yaml"
            raise InputError(Problem("--sdm conda", what, remedy))
    return sys.prefix


def prepare(workflow: Any, plan: Plan, targets: Iterable[str]) -> None:
    """Not left to `onstart`, which a module lacks, and which comes after the jobs are chosen."""
    with _short_errors():
        if not all(Path(target).is_relative_to(RESULTS) for target in targets):
            what = f"the results must lie in {RESULTS}/"
            raise InputError(Problem("module", what, "Remove its `prefix` or `replace_prefix`"))
        if workflow.is_main_process:
            if not workflow.modifier.is_main_snakefile():  # so `begin` will not be called
                _fetch(plan)
            prepare_results(plan, targets)


def begin(workflow: Any, plan: Plan, targets: Iterable[str]) -> None:
    with _short_errors():
        _fetch(plan)  # here, so that a dry run downloads nothing
        lock_results()
        prepare_results(plan, targets)  # again, as another run may have held the folder until now
    if workflow.local_exec:
        patches.stop_limiting_job_rate(workflow)


def _fetch(plan: Plan) -> None:
    for method in plan.project.methods:
        method.fetch()


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(f"retinaflow: error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would add a traceback to any exception
