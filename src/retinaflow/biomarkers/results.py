"""What comparing found in a study, on its way from the job that publishes to the report."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from retinaflow.biomarkers.questions import Question
from retinaflow.io.bundle import Bundle, write_bundle

TREND = "trend"  # in the column `class` of a table of differences, with no reference

# Why a sample of a task is not compared, beside the checks that exclude it.
NO_VALUES = "no_values"
COPY = "copy"
DISPUTED_COPY = "disputed_copy"
LATER_VISIT = "later_visit"
NO_COVARIATE = "no_covariate"


class Comparison(NamedTuple):
    """`eyes` and `values` have a row for each eye, or each patient, that was compared."""

    differences: pd.DataFrame
    eyes: pd.DataFrame  # `level`, the class or the number, and `group`, the patient
    values: pd.DataFrame  # of the standard measures
    cautions: list[str]


class Answer(NamedTuple):
    """To one task's question."""

    question: Question
    groups: Comparison
    changes: Comparison | None  # of the yearly rates, where eyes were followed
    years: list[float]  # for which each of those was followed
    left_out: dict[str, str]  # the cause, by sample
    cohort: pd.DataFrame  # table 1, of the samples that were compared


class Biomarkers(NamedTuple):
    dictionary: pd.DataFrame
    mean_rates: pd.DataFrame
    years: list[float]
    repeatability: pd.DataFrame
    cautions: list[str]  # on visits and repeats
    answers: dict[str, Answer]  # by task

    def save(self, path: Path) -> None:
        write_bundle(path, self._members())

    def _members(self) -> Iterator[tuple[str, object]]:
        yield from (self._asdict() | {"answers": list(self.answers)}).items()
        for task, answer in self.answers.items():
            for name, part in (answer._asdict() | {"question": asdict(answer.question)}).items():
                if isinstance(part, Comparison):
                    yield from ((f"{task}/{name}/{k}", v) for k, v in part._asdict().items())
                else:
                    yield f"{task}/{name}", part

    @classmethod
    def load(cls, path: str | Path) -> Self:
        bundle = Bundle(path)

        def member(name: str) -> object:
            if name in bundle:
                return bundle[name]
            return Comparison._make(bundle[f"{name}/{key}"] for key in Comparison._fields)

        answers = {}
        for task in bundle["answers"]:
            answer = Answer._make(member(f"{task}/{name}") for name in Answer._fields)
            answers[task] = answer._replace(question=Question(**bundle[f"{task}/question"]))
        return cls._make(bundle[name] for name in cls._fields)._replace(answers=answers)
