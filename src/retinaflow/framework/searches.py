"""The two kinds of search: ordinary classifiers on columns, and KNN and SVM on whole tables."""

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Self

from pydantic import Field

from retinaflow.framework.spec import Cost, Source, Spec
from retinaflow.framework.steps import Analysis, Search, TaskSize
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.kernel.grid import VARIANCE_KEPT, KernelGrid, Variant

if TYPE_CHECKING:
    import pandas as pd

    from retinaflow.framework.features import FeatureShards
    from retinaflow.framework.learners import KernelLearner, TableLearner

# A search is cut in about so many parts. A short one is not worth the start of several jobs.
PARTS, LEAST_SECONDS, SECONDS_A_JOB = 8, 8, 40
TUNING_FITS = 5  # for each setting that a classifier tries
PACE, FAST_PACE = 8e6, 1e8  # rows × √features × trees that are fitted in a second


class FeatureSet(Spec):
    """Some columns of some tables, side by side. `tags` become columns of the leaderboard."""

    name: str
    sources: tuple[Source, ...]
    columns: tuple[str, ...] = ()  # all, if none is named
    tags: dict[str, str | int] = Field(default={})

    def select(self, table: "pd.DataFrame") -> "pd.DataFrame":
        return table[list(self.columns)] if self.columns else table

    def width(self, size: TaskSize) -> int:
        return len(self.columns) or sum(size.widths[source] for source in self.sources)


class ClassifierSearch(Search):
    """Each of the classifiers on each set of features."""

    sets: tuple[FeatureSet, ...]
    classifiers: tuple[Classifier, ...]

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(dict.fromkeys(source for each in self.sets for source in each.sources))

    def learner(self, features: "FeatureShards", rows: "pd.DataFrame", seed: int) -> "TableLearner":
        from retinaflow.framework.learners import TableLearner

        return TableLearner.of(self, [features.table(each, rows) for each in self.sources], seed)

    def cost(self, size: TaskSize, fits: float | None = None) -> Cost:
        """Of `fits` fits of each candidate; by default, as many as the nested protocol needs."""
        once = sum(
            fit_seconds(classifier, size.rows, each.width(size))
            for each in self.sets
            for classifier in self.classifiers
        )
        once *= size.classes if size.classes > 2 else 1  # a booster grows trees for each
        cells = size.rows * sum(size.widths[source] for source in self.sources)
        return Cost(1 + once * (fits or size.fits), 150 + size.rows / 10 + cells * 4e-5)

    def parts(self, size: TaskSize) -> list[Self]:
        seconds = self.cost(size).seconds
        wanted = min(max(seconds / PARTS, LEAST_SECONDS), SECONDS_A_JOB)
        step = max(1, round(len(self.sets) * wanted / seconds))
        if seconds > len(self.sets) * SECONDS_A_JOB:  # so each classifier of a set is a job
            cuts = [
                {"name": f"{self.name}-{n + 1}-{one.kind}", "sets": (each,), "classifiers": (one,)}
                for n, each in enumerate(self.sets)
                for one in self.classifiers
            ]
        elif step >= len(self.sets):
            return [self]
        else:
            cuts = [
                {"name": f"{self.name}-{n + 1}", "sets": self.sets[n:][:step]}
                for n in range(0, len(self.sets), step)
            ]
        return [self.model_copy(update=cut) for cut in cuts]


class SearchAnalysis(Analysis):
    """An analysis that fits candidates in a way of its own."""

    search: ClassifierSearch

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.search.sources


def fit_seconds(classifier: Classifier, rows: int, width: int) -> float:
    """To fit it once, tuning included. Anything but an ensemble counts as ten trees."""
    trees = classifier.trees or classifier.rounds or 10
    pace = FAST_PACE if classifier.kind in ("random_forest", "adaboost") else PACE
    tried = classifier.bayes or prod(map(len, (classifier.grid or {}).values()))
    fits = 1 + (classifier.tune_folds or 0) + (TUNING_FITS * tried if tried > 1 else 0)
    return fits * len(classifier.tune_features or [0]) * (0.002 + rows * width**0.5 * trees / pace)


class KernelSearch(Search):
    """KNN and SVM on every combination of the tables, whole and as principal components."""

    title: str  # begins each candidate's id, and fills the leaderboard's column `descriptor`
    tables: tuple[Source, ...]
    variants: tuple[Variant, ...] = ("pca", "whole")
    pca_variance: float = VARIANCE_KEPT
    grid: KernelGrid = KernelGrid()

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.tables

    @property
    def spaces(self) -> int:
        """How many sets of features the tables give."""
        return (2 ** len(self.tables) - 1) * len(self.variants)

    def learner(
        self, features: "FeatureShards", rows: "pd.DataFrame", seed: int
    ) -> "KernelLearner":
        from retinaflow.framework.learners import KernelLearner

        return KernelLearner(self, [features.table(source, rows) for source in self.tables])

    def cost(self, size: TaskSize) -> Cost:
        """By the growth laws in the manual."""
        rows, tables = size.rows, len(self.tables)
        width = sum(size.widths[source] for source in self.tables)
        solving = self.grid.size * (size.classes - 1) * (2e-5 + 1.5e-9 * rows**2)
        decomposing = 2e-10 * min(rows, width) ** 3
        seconds = size.fits * (self.spaces * (solving + decomposing) + 2e-11 * width * rows**2)
        features = 4 * width * (rows + 1024 / tables)
        matrices = 8 * rows**2 * (6 * tables + 8)
        kept = (2**tables + 2) * self.grid.size + 600
        scores = 8 * rows * size.classes * (size.folds * size.repeats + 1) * kept
        return Cost(1 + seconds, (features + matrices + scores) / 2**20)


def table_names(sources: Sequence[Source]) -> list[str]:
    """The shortest names that tell the tables apart: their layers, if those are enough."""
    for parts in (slice(2, 3), slice(1, 3), slice(0, 3)):
        names = [" ".join(filter(None, source[parts])) for source in sources]
        if all(names) and len(set(names)) == len(names):
            break
    return names
