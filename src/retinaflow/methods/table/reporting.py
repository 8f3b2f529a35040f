"""The report of a table: what its inputs are, and how complete."""

from typing import TYPE_CHECKING

import pandas as pd

from retinaflow.learn.encoding import FEWEST_PATIENTS, MOST_LEVELS
from retinaflow.report.blocks import Section, Table
from retinaflow.report.classification import ClassificationReporter
from retinaflow.report.results import StudyResults

if TYPE_CHECKING:
    from retinaflow.methods.table import method as declared


class TableReporter(ClassificationReporter):
    evidence = "inputs"
    published_by = "Plain cross-validation"
    predictors_text = "For the author: how and when each input was recorded, and by whom"

    def __init__(self, method: "declared.Table") -> None:
        self.method = method

    def measuring_text(self, results: StudyResults) -> str:
        inputs, categories = len(self.method.inputs), len(self.method.categories)
        sentences = [
            f"The inputs were {inputs:,} columns of the sheet, {categories:,} of them categories."
        ]
        if results.tasks:  # a comparison of groups fills nothing in
            sentences.append(
                "Within each fit, a missing number took the median of the training rows, and each "
                f"level that {FEWEST_PATIENTS} or more training patients had became a column of 0 "
                f"and 1 ({MOST_LEVELS} at most for a category)."
            )
        return " ".join([*sentences, super().measuring_text(results)])

    def study_sections(self, results: StudyResults) -> list[Section]:
        values = results.details["inputs"].values.replace("", None)
        rows = [
            (
                name,
                "category" if name in self.method.categories else "number",
                cells.count(),
                cells.nunique(),
            )
            for name, cells in values.items()
        ]
        table = pd.DataFrame(
            rows, columns=["input", "read as", "samples known", "different values"]
        )
        return [Section("Inputs", [Table("inputs", "How each input was read.", table)])]
