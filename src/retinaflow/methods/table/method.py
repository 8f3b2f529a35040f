"""The method `table`: a classifier of the sheet's own columns. There is no scan and no paper."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from retinaflow.errors import Problem, suggest
from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.modality import NO_SCANS
from retinaflow.framework.searches import FeatureSet
from retinaflow.framework.steps import Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.table.disguises import InputCells, classes_given_away, restates_label
from retinaflow.methods.table.extractors import Cells, level_code
from retinaflow.methods.table.inputs import NEVER_INPUTS, headers_of, holds_numbers, matching
from retinaflow.methods.table.steps import CellSearch
from retinaflow.study.cohort import Study
from retinaflow.study.columns import column_values, input_problems
from retinaflow.study.settings import OneOrMore, StudySettings
from retinaflow.study.sheet_cells import number
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.report.results import Reporter

# From a few clinical values to a network's thousand, so the penalty is chosen in each fit.
LOGISTIC = Classifier(kind="logistic_regression", grid={"C": (0.01, 0.1, 1.0)})


class TableSettings(StudySettings):
    inputs: OneOrMore[str]
    categories: list[str] = Field(default=[])
    trusted: list[str] = Field(default=[])
    classifiers: ClassifierChoice = by_name("logistic_regression", "random_forest", "rbf_svm")


class Table(Method[TableSettings]):
    title = "table"
    settings_type = TableSettings
    modality = NO_SCANS

    def __init__(self, study: Study[TableSettings]) -> None:
        super().__init__(study)
        self.inputs = self._columns(self.settings.inputs)
        coded = self._columns(self.settings.categories)
        self.categories = [
            name for name in self.inputs if name in coded or not holds_numbers(study.samples, name)
        ]
        rules = replace(NO_SCANS.sheet, inputs=tuple(self.inputs))
        self.modality = NO_SCANS.model_copy(update={"sheet": rules})

    def _columns(self, wanted: list[str]) -> list[str]:
        columns = self.study.sheet.columns
        return sorted({name for each in wanted for name in matching(each, columns, self.settings)})

    def extractors(self) -> list[Cells]:
        levels = {
            name: set(column_values(self.study.samples, name).values()) - {""}
            for name in self.categories
        }
        codes = {name: tuple(sorted(map(level_code, own))) for name, own in levels.items()}
        quantities = tuple(name for name in self.inputs if name not in codes)
        return [Cells(quantities=quantities, categories=codes)]

    def procedure(self, task: Task) -> Procedure:
        search = CellSearch(
            name="inputs",
            sets=(FeatureSet(name="inputs", sources=self.tables(*self.extractors())),),
            classifiers=chosen_classifiers(self.settings.classifiers, LOGISTIC),
            categories=tuple(self.categories),
        )
        return Procedure([search])

    def reporter(self) -> "Reporter":
        from retinaflow.methods.table.reporting import TableReporter

        return TableReporter(self)

    def problems(self) -> Iterator[Problem]:
        sheet, settings = self.study.sheet, self.settings
        for key in ("inputs", "categories", "trusted"):
            for wanted in getattr(settings, key):
                if not matching(wanted, sheet.columns, settings):
                    what = f"has no column '{wanted}', which `{key}` names"
                    yield Problem(sheet.name, what, suggest(wanted, sheet.columns))
        if forbidden := sorted(headers_of(NEVER_INPUTS, settings).intersection(self.inputs)):
            what = f"'{forbidden[0]}' is the label or an id, and cannot be an input"
            yield Problem(sheet.name, what, "Remove it from `inputs`")
            return
        yield from input_problems(sheet, self.study.samples, self.inputs)
        for task in self.study.tasks:
            for name, cells in self._suspects(task):
                if restates_label(task, cells, len(self.inputs)):
                    what = f"the input '{name}' is the label of task {task.name} in disguise"
                    remedy = (
                        "Remove it from `inputs`. If it is truly known before the label, and "
                        "without sight of it, list it under `trusted`"
                    )
                    yield Problem(sheet.name, what, remedy)

    def cautions(self, task: Task) -> Iterator[str]:
        for name, cells in self._suspects(task):
            for class_name in classes_given_away(task, cells, len(self.inputs)):
                yield (
                    f"The input {name} alone tells {class_name} from the rest almost without "
                    "error. If the label was made from it, or it from the label, this result is "
                    "no evidence."
                )

    def _suspects(self, task: Task) -> Iterator[tuple[str, InputCells]]:
        """Each input that is not trusted, with its cells."""
        trusted = self._columns(self.settings.trusted)
        for name in self.inputs if task.samples else ():
            if name in trusted:
                continue
            if name in self.categories:
                written = column_values(task.samples, name)
                yield name, {sample: text or None for sample, text in written.items()}
            else:
                yield name, {s.id: number(s.values.get(name, "")) for s in task.samples}
