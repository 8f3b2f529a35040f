"""The settings of fundus_roi, and the extractor and candidates that they ask for."""

from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.method import Method
from retinaflow.framework.searches import ClassifierSearch
from retinaflow.framework.steps import Procedure
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.methods.fundus_roi.extractors import Photographs, RegionFeatures
from retinaflow.methods.fundus_roi.steps import (
    ForestInspection,
    RandomSplits,
    RegionEvaluation,
    RegionFeatureSet,
)
from retinaflow.study.samples import Sample
from retinaflow.study.settings import OneOrMore, Strict, StudySettings
from retinaflow.study.tasks import OwnTask, Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter

MOST_JOBS = 30  # among which the paper's repeats are shared
PAPER_CLASSIFIERS = by_name("decision_tree", "naive_bayes", "adaboost", "random_forest")


class Effort(Strict):
    """How hard a protocol works on each classifier."""

    tuning_folds: int = Field(3, ge=2, le=50)
    rounds: int = Field(100, ge=1, le=5000)
    trees: int = Field(100, ge=10, le=5000)

    def forest(self) -> Classifier:
        return Classifier(kind="random_forest", trees=self.trees)

    def classifiers(self, chosen: ClassifierChoice) -> tuple[Classifier, ...]:
        return chosen_classifiers(
            chosen,
            Classifier(kind="adaboost", rounds=self.rounds, tune_folds=self.tuning_folds),
            Classifier(kind="decision_tree", criterion="entropy", tune_folds=self.tuning_folds),
            self.forest(),
        )


class Published(Effort):
    """The paper's protocol, which tunes the forest too."""

    tuning_folds: int = Field(10, ge=2, le=50)
    train_percent: OneOrMore[Annotated[int, Field(ge=10, le=95)]] = Field([80, 70, 60, 50])
    repeats: int = Field(30, ge=2, le=1000)
    trees: int = Field(500, ge=10, le=5000)
    features_per_split: OneOrMore[Annotated[int, Field(ge=1, le=19)]] = Field([3, 7, 15])
    max_rows: int = Field(5000, ge=100)

    def forest(self) -> Classifier:
        tried = sorted(set(self.features_per_split))
        return Classifier(kind="random_forest", trees=self.trees, tune_features=tried)


class Settings(StudySettings):
    mosaic: list[list[float]] | None = None
    min_area: int = Field(4, ge=2)
    levels: int = Field(8, ge=2, le=64)
    distance: int = Field(1, ge=1, le=100)
    classifiers: ClassifierChoice = PAPER_CLASSIFIERS
    nested: Effort = Effort()
    published: Published = Published()

    @field_validator("mosaic")
    @classmethod
    def _one_cell(cls, rows: list[list[float]] | None) -> list[list[float]] | None:
        if rows is not None:
            bands = [band for row in rows for band in row]
            if len(set(map(len, rows))) != 1 or not 1 < len(set(bands)) == len(bands):
                raise ValueError("give rows of one length that name each band once")
        return rows


class FundusRoi(Method[Settings]):
    title = "Fundus regions"
    paper = "Drusen diagnosis comparison between hyper-spectral and color retinal images"
    settings_type = Settings
    modality = Photographs()
    own_task = OwnTask("lesion", "mask", ("healthy", "lesion"))

    def extractors(self) -> list[RegionFeatures]:
        keys = self.settings.model_dump(include={"mosaic", "min_area", "levels", "distance"})
        return [RegionFeatures(seed=self.study.seed, **keys)]

    def procedure(self, task: Task) -> Procedure:
        [regions], paper = self.tables(*self.extractors()), self.settings.published
        repeats, step = range(paper.repeats), ceil(paper.repeats / MOST_JOBS)
        splits = [
            RandomSplits(
                name=f"published-{first}",
                regions=regions,
                classifiers=paper.classifiers(self.settings.classifiers),
                max_rows=paper.max_rows,
                train_percent=sorted(set(paper.train_percent), reverse=True),
                repeats=repeats[first:][:step],
            )
            for first in repeats[::step]
        ]
        forest = ForestInspection(
            regions=regions, classifiers=[paper.forest()], max_rows=paper.max_rows
        )
        searches = [self._search(name) for name in sorted(set(self.settings.features))]
        return Procedure(searches, [forest, *splits], RegionEvaluation())

    def _search(self, name: str) -> ClassifierSearch:
        features = RegionFeatureSet(
            name=name,
            sources=self.tables(*self.extractors()),
            extended=name == "extended",
            tags={"features": name},
        )
        classifiers = self.settings.nested.classifiers(self.settings.classifiers)
        return ClassifierSearch(name=name, sets=(features,), classifiers=classifiers)

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        from retinaflow.methods.fundus_roi.view import annotated

        return annotated(sample, pictures, *self.extractors())

    def reporter(self) -> "Reporter":
        from retinaflow.methods.fundus_roi.reporting import RegionReporter

        return RegionReporter(self)
