"""The search over a table whose columns may be categories."""

from typing import TYPE_CHECKING

from retinaflow.framework.searches import ClassifierSearch

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.learners import TableLearner


class CellSearch(ClassifierSearch):
    categories: tuple[str, ...]

    def learner(self, features: "FeatureShards", rows: "pd.DataFrame", seed: int) -> "TableLearner":
        from retinaflow.methods.table.learner import CellLearner

        return CellLearner.of(self, [features.table(each, rows) for each in self.sources], seed)
