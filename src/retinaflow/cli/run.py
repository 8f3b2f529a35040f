"""`retinaflow run`: Snakemake behind one progress bar, ending in the headlines or the causes."""

import json
import math
import re
import signal
import sys
from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from retinaflow.cli.console import CONSOLE
from retinaflow.cli.engine import EVENT, start_snakemake
from retinaflow.errors import InputError, Problem
from retinaflow.grammar import counted
from retinaflow.pipeline.folders import CHECKOUT, RESULTS, WORK, make_results_folder
from retinaflow.study.config import ConfigText

_ERROR = re.compile(r"retinaflow: (?:.*?: )?error: ")


def slurm_options(account: str | None, partition: str | None) -> list[str]:
    if not find_spec("snakemake_executor_plugin_slurm"):
        remedy = "Install it with: pip install snakemake-executor-plugin-slurm"
        raise InputError(Problem("--slurm", "Snakemake's SLURM plugin is missing", remedy))
    given = {"slurm_account": account, "slurm_partition": partition}
    resources = [f"{name}={value!r}" for name, value in given.items() if value]
    profile = ["--profile", str(CHECKOUT / "profiles" / "slurm")]
    return ["--default-resources", *resources, *profile] if resources else profile


def run_project(config: Path, options: list[str]) -> int:
    """Run in the working directory, and return Snakemake's exit status."""
    studies = ConfigText([config]).values.get("studies", ())
    make_results_folder()
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=CONSOLE,
        transient=True,
        disable=not CONSOLE.is_terminal,
    )
    watcher = Watcher(bar)
    # Snakemake gets Ctrl-C too, and needs us to keep reading while it cancels its jobs.
    signal.signal(signal.SIGINT, lambda *_: setattr(watcher, "interrupted", True))
    with bar, start_snakemake(CHECKOUT / "Snakefile", config, options) as engine:
        for line in engine.stderr or ():
            watcher.read(line.rstrip())
        status = engine.wait()
    if status:
        print(*watcher.failure(), sep="\n", file=sys.stderr)
    elif watcher.finished and (RESULTS / "index.html").exists():
        print(*_headlines(list(studies)), sep="\n")
    return status


class Watcher:
    """Follows what Snakemake and its jobs print."""

    def __init__(self, bar: Progress) -> None:
        self.bar, self.task = bar, bar.add_task("planning", total=None)
        self.finished = self.interrupted = False
        self._errors: list[str] = []  # as the plan and the jobs worded them
        self._in_error = False
        self._failed: dict[int, dict[str, Any]] = {}
        self._last_lines: deque[str] = deque(maxlen=25)
        self._tenths = 0
        self.jobs: list[tuple[str, dict[str, str]]] = []  # the rule and wildcards of each

    def read(self, line: str) -> None:
        text, is_event, event = line.partition(EVENT)
        if is_event:
            self.on(json.JSONDecoder().raw_decode(event)[0])
        elif _ERROR.match(text):
            self._errors.append(text)
            self._in_error = True
        elif self._in_error and re.match(r"  \S", text):
            self._errors[-1] += f"\n{text}"
        elif text.startswith("retinaflow: "):
            self.bar.update(self.task, description=text.removeprefix("retinaflow: "))
        elif text:
            self._last_lines.append(text)
            self.finished |= text.startswith("Nothing to be done")

    def on(self, event: dict[str, Any]) -> None:
        match event:
            case {"event": "run_info", "stats": {"total": total}}:
                self.bar.update(self.task, total=total)
            case {"event": "job_info", "rule_name": rule, "wildcards": wildcards}:
                self.bar.update(self.task, description=rule)
                self.jobs.append((rule, wildcards))
            case {"event": "job_error", "jobid": job}:
                self._failed[job] = event
            case {"event": "job_finished", "job_id": job}:
                self._failed.pop(job, None)  # a retry went well
            case {"event": "progress", "done": done, "total": total}:
                self.bar.update(self.task, completed=done, total=total)
                self.finished = done == total
                if self.bar.disable and 10 * done // total > self._tenths:
                    self._tenths = 10 * done // total
                    CONSOLE.print(f"{done} of {total} jobs done")

    def failure(self) -> Iterator[str]:
        if self.interrupted:
            yield "Stopped. The same command resumes the run."
            return
        logs = [Path(log) for job in self._failed.values() for log in job["log"]]
        # A job on a cluster leaves its last words in its log alone.
        causes = self._errors or [cause for log in logs for cause in _logged_error(log)]
        if not causes and logs:
            stages = ", ".join(sorted({job["rule_name"] for job in self._failed.values()}))
            causes = [f"retinaflow: {stages}: error: a job was ended, perhaps for want of memory."]
        yield from dict.fromkeys(causes) if causes else self._last_lines
        yield from (f"Log: {log.absolute()}" for log in logs if log.exists())
        if logs:
            yield "Finished jobs are kept, so the same command resumes the run."


def _logged_error(log: Path) -> list[str]:
    text = log.read_text("utf-8", "replace") if log.exists() else ""
    return [f"retinaflow: {cause}" for cause in re.findall(r"(?ms)^error: .*\S", text)]


def _headlines(studies: list[str]) -> Iterator[str]:
    for name in studies:
        folder, summary = RESULTS / name, WORK / name / "summary.json"
        if not summary.exists():  # other arguments may have chosen what to run
            continue
        study = json.loads(summary.read_bytes())
        generated = ", generated eyes" if study["generated"] else ""
        samples = counted(study["samples"], "sample")
        yield f"{study['name']}: {study['method']}, {samples}{generated}"
        for task in study["tasks"]:
            figure = "{name}: {metric} {value:.3f}".format_map(task)
            if task["tally"]:
                figure = "{name}: {tally} {metric}".format_map(task)
            elif not math.isnan(task["low"]):
                figure += " (95% interval {low:.3f} to {high:.3f})".format_map(task)
            yield f"  {figure}; {task['counts']}"
            yield from (f"    {sentence}" for sentence in task["external"])
            yield from (f"    Warning: {warning}" for warning in task["warnings"])
        yield f"  Report: {(folder / 'report.html').absolute()}"
    yield f"All studies: {(RESULTS / 'index.html').absolute()}"
