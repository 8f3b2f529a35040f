"""What a study's own model finds in each sample, as features for a fusion."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.framework.extractor import Scale
from retinaflow.framework.spec import Source
from retinaflow.framework.steps import Predictor

if TYPE_CHECKING:
    import pandas as pd

FOUND = "found"  # in place of a recipe's name
FOUND_WIDTH = 3  # about how many features that is


class ValuePredictor(Predictor):
    """The model of a task that `gives_values`. It predicts those values for new samples."""

    @abstractmethod
    def as_features(self, values: "pd.DataFrame") -> "tuple[pd.DataFrame, dict[str, Scale]]":
        """Both tables are indexed by sample. Raises InputError if the values are of no use."""

    def write_features(self, values: "pd.DataFrame", path: Path) -> None:
        """As a shard of the table `FOUND` in the model's study."""
        from retinaflow.framework.features import ShardNote
        from retinaflow.io.shards import write_shard

        features, scales = self.as_features(values)
        note = ShardNote(Source(self.sources[0].study, FOUND), 1, False, scales)
        write_shard(path, features.reset_index(names="sample"), note._asdict())
