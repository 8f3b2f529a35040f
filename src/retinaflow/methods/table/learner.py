"""Classifiers that encode categories as part of each fit."""

import numpy as np

from retinaflow.framework.learners import TableLearner
from retinaflow.learn.candidates import Arrays, Candidate
from retinaflow.learn.encoding import fit_one_hot, one_hot
from retinaflow.methods.table.steps import CellSearch


class CellLearner(TableLearner):
    search: CellSearch

    def profile(self) -> np.ndarray:
        """The quantities alone: there is no distance between the codes of two levels."""
        (frame,) = self.frames.values()
        return frame.drop(columns=list(self.search.categories)).to_numpy(float)

    def _fit_encoder(self, candidate: Candidate, x: np.ndarray, groups: np.ndarray) -> Arrays:
        is_category = self.columns(candidate["set"]).columns.isin(self.search.categories)
        return fit_one_hot(x, is_category, groups)

    def _encode(self, encoder: Arrays, x: np.ndarray) -> np.ndarray:
        return one_hot(encoder, x)
