"""The jobs that do a task's long work: searches and analyses."""

from pathlib import Path

from retinaflow.framework.searching import run_search, save_result
from retinaflow.framework.steps import Analysis, Search
from retinaflow.framework.task import TaskData, TaskFiles
from retinaflow.io.bundle import write_bundle
from retinaflow.pipeline.jobs.arguments import TaskStep


def search(job: TaskStep[Search], files: TaskFiles, output: str) -> None:
    task = TaskData(files, job.searches, job.scoring)
    save_result(Path(output), run_search(task, job.step, task.y, task.design))


def analyse(job: TaskStep[Analysis], files: TaskFiles, output: str) -> None:
    write_bundle(Path(output), job.step.run(TaskData(files, job.searches, job.scoring)).items())
