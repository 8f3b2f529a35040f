"""The sets of features that OCT candidates read, and the steps of a task besides its searches."""

from typing import TYPE_CHECKING

from retinaflow.framework.searches import FeatureSet, SearchAnalysis
from retinaflow.framework.spec import Cost
from retinaflow.framework.steps import Evaluation, TaskSize
from retinaflow.methods.oct_layers.names import UNIT

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.task import Evaluator, Tables, TaskData


class LayerFeatureSet(FeatureSet):
    """Its `columns` are named without their units, which depend on the scans."""

    roots: tuple[str, ...] = ()  # the columns whose cube root is taken

    def select(self, table: "pd.DataFrame") -> "pd.DataFrame":
        import numpy as np

        # Samples outside the task may have brought columns in other units, which are empty here.
        table = table.dropna(axis=1, how="all").rename(columns=lambda name: UNIT.sub("", name))
        table = table.reindex(columns=self.columns)
        return table.assign(**{name: np.cbrt(table[name]) for name in self.roots})


class RepeatedFolds(SearchAnalysis):
    name: str = "published"
    folds: int
    repeats: int

    def cost(self, size: TaskSize) -> Cost:
        return self.search.cost(size, fits=self.folds * self.repeats)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.oct_layers.evaluation import repeated_folds

        return repeated_folds(task, self)


class LayerEvaluation(Evaluation):
    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.oct_layers.evaluation import LayerClassification

        return LayerClassification()
