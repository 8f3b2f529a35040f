"""What a report is written from, and what a method adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

import pandas as pd

from retinaflow.io.bundle import Bundle, parquet_table
from retinaflow.io.results import details_path
from retinaflow.io.shards import Shards
from retinaflow.report.blocks import Headline, Section
from retinaflow.study.cohort import Study
from retinaflow.study.quality import Preview, all_flags
from retinaflow.study.samples import Sample, Scan


class TaskResults:
    """Gives `task["metrics"]`, predictions, cohort, folds, rows and the evaluator's details."""

    def __init__(self, folder: Path, analyses: list[str]) -> None:
        self.name, self.folder, self.analyses = folder.name, folder, Shards(analyses)
        self._details = Bundle(details_path(folder))

    def __getitem__(self, name: str) -> Any:
        return self._details[name]

    @cached_property
    def classes(self) -> list[str]:
        return list(self["cohort"]["class"][:-1])

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return parquet_table((self.folder / "leaderboard.parquet").read_bytes())

    def metric(self, name: str, protocol: str = "nested") -> tuple[float, ...]:
        """(value, low, high), all NaN if the protocol has no such metric."""
        table = self["metrics"].set_index(["protocol", "metric"])
        return tuple(table.reindex([(protocol, name)]).iloc[0])

    @cached_property
    def counts(self) -> str:
        """What the headline was measured on: "189 samples, 189 eyes, 188 patients"."""
        found = self["tested"]
        return ", ".join(f"{found[name]:,} {name}" for name in reversed(found))


@dataclass
class StudyResults:
    study: Study[Any]  # a reporter knows its own method's settings
    folder: Path
    quality: Bundle
    shards: dict[str, Shards]  # by recipe
    tasks: list[TaskResults]
    preview: Callable[[Scan], Preview]

    @cached_property
    def samples(self) -> dict[str, Sample]:
        return {sample.id: sample for sample in self.study.samples}

    @cached_property
    def aliases(self) -> dict[str, dict[str, str]]:
        """For `sample` and for `patient`, the name under which each id appears in the report."""
        listed = self.study.sheet.samples
        samples = [sample.id for sample in listed] + [flag.sample for flag in self.study.flags]
        patients = filter(None, (sample.patient for sample in listed))
        return {"sample": _aliases("S", samples), "patient": _aliases("P", patients)}

    def alias(self, sample: str) -> str:
        return self.aliases["sample"][sample]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """qc.csv, in aliases."""
        tables = [
            self.quality["flags"],
            *(shards.table("flags") for shards in self.shards.values()),
        ]
        return all_flags(self.study.flags, tables, self.quality["twins"], self.alias)

    @property
    def generated(self) -> bool:
        return any(sample.values.get("generated") == "yes" for sample in self.study.samples)


def _aliases(letter: str, ids: Iterable[str]) -> dict[str, str]:
    # In the order of their hashes, since the order of ids may tell who came first.
    order = sorted(set(ids), key=lambda name: blake2b(name.encode()).digest())
    digits = len(str(len(order)))
    return {name: f"{letter}{number:0{digits}}" for number, name in enumerate(order, 1)}


class Reporter(ABC):
    """A method's part of the report. Names of tables and figures need only differ within a task."""

    @abstractmethod
    def headline(self, results: StudyResults, task: TaskResults) -> Headline: ...

    @abstractmethod
    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]: ...

    @abstractmethod
    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        """How the task was validated, for a paper's methods."""

    def measuring_text(self, results: StudyResults) -> str:
        """What was measured and which candidates were tried, for a paper's methods."""
        return ""

    def study_sections(self, results: StudyResults) -> list[Section]:
        """Sections that need no task, such as pictures of what was measured."""
        return []

    def exports(self, results: StudyResults) -> dict[str, pd.DataFrame | None]:
        """Tables to write as STUDY/NAME.csv, with real ids. None removes an earlier run's."""
        return {}

    def comparison_sections(self, first: TaskResults, second: TaskResults) -> list[Section]:
        """What to add in index.html when `compare` pairs two tasks of this method."""
        return []
