"""What a report is written from, and what a method adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from retinaflow.io.bundle import Bundle, read_parquet
from retinaflow.io.bundles import Bundles, Details
from retinaflow.io.tables import read_csv
from retinaflow.report.aliases import make_aliases, without_ids
from retinaflow.report.blocks import Headline, Pictures, Section
from retinaflow.report.counting import can_count_eyes, counts_text
from retinaflow.report.external import external_text
from retinaflow.report.losses import exclusions, losses_text, task_losses
from retinaflow.study.cohort import Study
from retinaflow.study.familiar import OTHER_SOURCE, SHIFT_TEXT
from retinaflow.study.quality import all_flags
from retinaflow.study.samples import Flag, Sample, Scan
from retinaflow.study.sheet import ONLY_LAYER
from retinaflow.study.tasks import Loss, Task

MOST_CAUTIONS = 5  # in one headline


class Inspected(NamedTuple):
    """How to see scans as they were measured."""

    sample: Callable[[Sample], Sample]  # with a correction on each scan
    picture: Callable[[Scan], np.ndarray]


class TaskResults:
    """Gives `task["metrics"]`, predictions, cohort, folds, rows and the evaluator's details."""

    def __init__(self, folder: Path, evaluation: Path, analyses: list[Path]) -> None:
        self.name, self.folder, self.analyses = folder.name, folder, Bundles(analyses)
        self._details = Bundle(evaluation)

    def __getitem__(self, name: str) -> Any:
        return self._details[name]

    @cached_property
    def classes(self) -> list[str]:
        return list(self["cohort"]["class"][:-1])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return read_parquet(self.folder / "leaderboard.parquet")

    def metric(self, name: str, protocol: str = "nested") -> tuple[float, ...]:
        """(value, low, high), all NaN if the protocol has no such metric."""
        table = self["metrics"].set_index(["protocol", "metric"])
        return tuple(table.reindex([(protocol, name)]).iloc[0])

    @cached_property
    def counts(self) -> str:
        """What the headline was measured on."""
        samples = self["rows"].drop_duplicates("sample")
        with_eyes = can_count_eyes(zip(samples["patient"], samples["eye"], strict=True))
        return counts_text(dict(reversed(self["tested"].items())), with_eyes)


def task_results(
    results: Path, evaluations: list[str], analyses: list[str]
) -> dict[str, TaskResults]:
    """By STUDY/TASK, from the files STUDY/evaluate/TASK.zip and STUDY/analyse/TASK/*.zip."""
    tasks = {}
    for evaluation in map(Path, evaluations):
        work, task = evaluation.parents[1], evaluation.stem
        own = [path for path in map(Path, analyses) if path.parent == work / "analyse" / task]
        tasks[f"{work.name}/{task}"] = TaskResults(results / work.name / task, evaluation, own)
    return tasks


@dataclass
class StudyResults:
    study: Study
    quality: Bundle
    details: dict[str, Details]  # by recipe
    tasks: list[TaskResults]
    inspected: Inspected
    cautions: Callable[[Task], Iterable[str]] = lambda task: ()

    @cached_property
    def samples(self) -> dict[str, Sample]:
        return {sample.id: sample for sample in self.study.samples}

    @cached_property
    def aliases(self) -> dict[str, dict[str, str]]:
        """For `sample` and for `patient`, the name under which each id appears in the report."""
        listed = [*self.study.sheet.samples, *self.study.sheet.absent]
        samples = {sample.id for sample in listed} | {flag.sample for flag in self.study.flags}
        patients = {sample.patient for sample in listed} - {""}
        return make_aliases({"sample": samples, "patient": patients})

    def alias(self, sample: str) -> str:
        return self.aliases["sample"][sample]

    def title(self, sample: str, part: str) -> str:
        """For a picture of the sample, or of some part of it, such as a layer."""
        return self.alias(sample) + ("" if part in ("", ONLY_LAYER) else f", {part}")

    @property
    def layers_text(self) -> str:
        """For a sentence: " (deep, superficial)", or nothing if the sheet names no layer."""
        named = [layer for layer in self.study.layers if layer != ONLY_LAYER]
        return f" ({', '.join(named)})" if named else ""

    def picture(self, sample: str, layer: str = "") -> np.ndarray:
        """That layer as it was measured, or else the first scan."""
        scans = self.inspected.sample(self.samples[sample]).scans
        scan = next((scan for scan in scans if scan.layer == layer), scans[0])
        return self.inspected.picture(scan)

    def scans(self, sample: str) -> Pictures:
        """Each layer by its name, or else the first scan."""
        scans = self.samples[sample].scans
        layers = [scan for scan in scans if scan.layer] or scans[:1]
        return [(scan.layer, self.picture(sample, scan.layer)) for scan in layers if scan.path]

    @cached_property
    def sheet_flags(self) -> list[Flag]:
        """What was flagged before measuring. A typed reason may name someone."""
        ids = [name for names in self.aliases.values() for name in names]
        return [
            flag._replace(message=without_ids(flag.message, ids))
            if flag.check in ("excluded", "rejected")
            else flag
            for flag in self.study.flags
        ]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """qc.csv, in aliases."""
        tables = [
            self.quality["flags"],
            *(recipe.table("flags") for recipe in self.details.values()),
        ]
        return all_flags(self.sheet_flags, tables, self.quality["twins"], self.alias)

    @cached_property
    def exclusions(self) -> dict[str, str]:
        """The check that left each sample out, by its id."""
        id_of = {alias: sample for sample, alias in self.aliases["sample"].items()}
        return {id_of[alias]: check for alias, check in exclusions(self.flags).items()}

    def planned(self, task: TaskResults) -> Task:
        return next(each for each in self.study.tasks if each.name == task.name)

    def losses(self, task: TaskResults) -> dict[str, Loss]:
        """The samples that the task should have had and did not get."""
        return task_losses(self.planned(task), set(task["rows"]["sample"]), self.exclusions)

    def losses_text(self, task: TaskResults) -> str:
        return losses_text(self.planned(task), self.losses(task))

    def external_texts(self, task: TaskResults) -> list[str]:
        """The result on each further sheet that has labels."""
        files = {
            name: task.folder / "applied" / name / "metrics.csv" for name in self.study.applied
        }
        return [
            external_text(name, read_csv(file), task.classes)
            for name, file in files.items()
            if file.exists()
        ]

    def shift_warning(self, task: TaskResults, sheet: str) -> list[str]:
        """Empty unless that further sheet is unlike the training."""
        checks = read_csv(task.folder / "applied" / sheet / "qc.csv")["check"]
        return [f"{sheet}: {SHIFT_TEXT}."] if (checks == OTHER_SOURCE).any() else []

    @property
    def generated(self) -> bool:
        return any(sample.values.get("generated") == "yes" for sample in self.study.samples)


class Reporter(ABC):
    """A method's part of the report. Names of tables and figures need only differ within a task."""

    overlay_key = ""  # what the colours in its `pictures` mean

    predictors_text = "Measured from the pixels without sight of the labels; see Methods"

    @abstractmethod
    def headline(self, results: StudyResults, task: TaskResults) -> Headline: ...

    @abstractmethod
    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        """Several jobs call this, and each draws its share. `results` has no other task."""

    @abstractmethod
    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        """How the task was validated, for a paper's methods."""

    def full_headline(self, results: StudyResults, task: TaskResults) -> Headline:
        """The method's headline, with the external results and warnings that any task may have."""
        headline, lost = self.headline(results, task), results.losses_text(task)
        cautions = islice(results.cautions(results.planned(task)), MOST_CAUTIONS)
        warnings = [*cautions, *filter(None, [lost]), *headline.warnings]
        for sheet in results.study.applied:
            warnings += results.shift_warning(task, sheet)
        return replace(headline, warnings=warnings, external=results.external_texts(task))

    def pictures(self, results: StudyResults, sample: str) -> Pictures:
        """The sample's scans, each named, with what was measured drawn on them."""
        return results.scans(sample)

    def measuring_text(self, results: StudyResults) -> str:
        """What was measured and which candidates were tried, for a paper's methods."""
        return ""

    def study_sections(self, results: StudyResults) -> list[Section]:
        """Such as pictures of what was measured. `results` has no tasks, as they still run."""
        return []

    def sections_across_tasks(self, results: StudyResults) -> list[Section]:
        return []

    def exports(self, results: StudyResults) -> dict[str, pd.DataFrame]:
        """Tables to write as STUDY/NAME.csv, with real ids."""
        return {}

    def comparison_sections(
        self, task: TaskResults, other: Self, other_task: TaskResults
    ) -> list[Section]:
        """What to add in index.html when `compare` pairs two tasks of this method."""
        return []
