"""A search with its features loaded: how its candidates are scored, fitted and used."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retinaflow.framework.extractor import Scale
from retinaflow.framework.features import FeatureTable
from retinaflow.framework.searches import ClassifierSearch, KernelSearch, table_names
from retinaflow.framework.spec import Source
from retinaflow.learn.candidates import Arrays, Candidate, Scored, Split
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.kernel import search as kernel
from retinaflow.learn.kernel.spaces import Block

PROFILE_COLUMNS = 200  # of a set of features
PROFILE_BINS = 64  # of a histogram


class Learner(ABC):
    scales: list[Scale]  # of the search's tables

    @abstractmethod
    def score(self, y: np.ndarray, groups: np.ndarray, splits: list[Split]) -> Iterator[Scored]:
        """Every candidate's scores on each split's test rows, a block of candidates at a time."""

    @abstractmethod
    def fit(self, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]) -> Arrays:
        """Fit the candidates to all rows."""

    @abstractmethod
    def predict(self, arrays: Arrays, candidates: list[Candidate]) -> np.ndarray:
        """The fitted candidates' scores, as (candidate, row, class)."""

    def failures(self, arrays: Arrays, candidates: list[Candidate]) -> np.ndarray:
        """Whether each of the fitted candidates failed, and so scores NaN."""
        return np.isnan(self.predict(arrays, candidates)).any(axis=(1, 2))

    @abstractmethod
    def profile(self) -> np.ndarray:
        """A summary (row, feature), by which to tell a new scan that is unlike the training."""


@dataclass
class TableLearner(Learner):
    search: ClassifierSearch
    frames: Mapping[Source, pd.DataFrame]
    scales: list[Scale]
    seed: int

    @classmethod
    def of(cls, search: ClassifierSearch, tables: list[FeatureTable], seed: int) -> "TableLearner":
        frames = {table.source: table.frame() for table in tables}
        return cls(search, frames, [table.scale for table in tables], seed)

    def take(self, rows: np.ndarray) -> "TableLearner":
        return replace(self, frames={key: frame.iloc[rows] for key, frame in self.frames.items()})

    def candidates(self) -> list[Candidate]:
        return [
            {"id": f"{each.name} | {kind}", "set": each.name, **each.tags, "classifier": kind}
            for each in self.search.sets
            for kind in (classifier.kind for classifier in self.search.classifiers)
        ]

    def columns(self, name: str) -> pd.DataFrame:
        """The features of the set of that name. Those of several tables begin with the table's."""
        chosen = next(each for each in self.search.sets if each.name == name)
        frames = [self.frames[source] for source in chosen.sources]
        if len(frames) == 1:
            return chosen.select(frames[0])
        named = zip(table_names(chosen.sources), frames, strict=True)
        return chosen.select(pd.concat([f.add_prefix(f"{key}.") for key, f in named], axis=1))

    def score(self, y: np.ndarray, groups: np.ndarray, splits: list[Split]) -> Iterator[Scored]:
        for candidate in self.candidates():
            classifier, x, scores = self._classifier(candidate), self._matrix(candidate), []
            for train, test in splits:
                encoder = self._fit_encoder(candidate, x[train], groups[train])
                known, new = (self._encode(encoder, x[rows]) for rows in (train, test))
                training = known, y[train], groups[train], self.seed
                scores.append(fitting.fit_predict(classifier, *training, new)[None])
            yield Scored([candidate], scores)

    def fit(self, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]) -> Arrays:
        arrays: Arrays = {}
        for number, candidate in enumerate(candidates):
            classifier, x = self._classifier(candidate), self._matrix(candidate)
            encoder = self._fit_encoder(candidate, x, groups)
            fitted = fitting.fit(classifier, self._encode(encoder, x), y, groups, self.seed)
            arrays |= prefixed(str(number), encoder | fitted)
        return arrays

    def predict(self, arrays: Arrays, candidates: list[Candidate]) -> np.ndarray:
        scores = []
        for number, candidate in enumerate(candidates):
            fitted = under(str(number), arrays)
            x = self._encode(fitted, self._matrix(candidate))
            scores.append(fitting.predict(candidate["classifier"], fitted, x))
        return np.array(scores)

    def profile(self) -> np.ndarray:
        sets = (self.columns(each.name).to_numpy(float) for each in self.search.sets)
        return np.hstack([thinned(x) for x in sets])

    def _matrix(self, candidate: Candidate) -> np.ndarray:
        return self.columns(candidate["set"]).to_numpy(float)

    def _classifier(self, candidate: Candidate) -> Classifier:
        return next(c for c in self.search.classifiers if c.kind == candidate["classifier"])

    def _fit_encoder(self, candidate: Candidate, x: np.ndarray, groups: np.ndarray) -> Arrays:
        """What `_encode` learns from the training rows. Plain numbers need nothing."""
        return {}

    def _encode(self, encoder: Arrays, x: np.ndarray) -> np.ndarray:
        return x


class KernelLearner(Learner):
    def __init__(self, search: KernelSearch, tables: list[FeatureTable]) -> None:
        self.search, self.scales = search, [table.scale for table in tables]
        named = zip(table_names(search.tables), tables, strict=True)
        self.blocks = {name: Block(table.values, table.counts) for name, table in named}

    def score(self, y: np.ndarray, groups: np.ndarray, splits: list[Split]) -> Iterator[Scored]:
        search = self.search
        for candidates, scores in kernel.search(
            self.blocks, y, splits, search.grid, search.variants, search.pca_variance
        ):
            named = [
                {"id": f"{search.title} | {each.pop('id')}", "descriptor": search.title, **each}
                for each in candidates
            ]
            yield Scored(named, scores)

    def fit(self, y: np.ndarray, groups: np.ndarray, candidates: list[Candidate]) -> Arrays:
        return kernel.fit(self.blocks, y, candidates, self.search.pca_variance)

    def predict(self, arrays: Arrays, candidates: list[Candidate]) -> np.ndarray:
        return kernel.predict(arrays, self.blocks, candidates)

    def failures(self, arrays: Arrays, candidates: list[Candidate]) -> np.ndarray:
        return np.isnan(arrays["machines"].sum(axis=(1, 2)))

    def profile(self) -> np.ndarray:
        blocks = self.blocks.values()
        return np.hstack([_coarse(x) if counts else thinned(x) for x, counts in blocks])


def thinned(x: np.ndarray) -> np.ndarray:
    return x[:, np.unique(np.linspace(0, x.shape[1] - 1, PROFILE_COLUMNS).astype(int))]


def _coarse(counts: np.ndarray) -> np.ndarray:
    """Relative frequencies, with the neighbouring bins of a wide histogram merged."""
    bins = counts.shape[1]
    merged = np.add.reduceat(counts, np.arange(0, bins, max(1, bins // PROFILE_BINS)), 1, np.uint32)
    return merged / merged.sum(axis=1, keepdims=True)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
