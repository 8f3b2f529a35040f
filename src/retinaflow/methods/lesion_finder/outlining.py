"""Choosing each fold's rule on its inner predictions, and outlining samples by it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.measuring import mask_runs, masks_table
from retinaflow.framework.task import Saved, TaskData
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.perceptron import log_odds
from retinaflow.measure.lesions import outlines
from retinaflow.measure.lesions.features import pixel_features
from retinaflow.measure.lesions.outlines import Agreement, Rule
from retinaflow.measure.lesions.planes import HIDDEN, SEEN, Planes
from retinaflow.methods.lesion_finder.extractors import LESION
from retinaflow.methods.lesion_finder.folds import Folds
from retinaflow.methods.lesion_finder.steps import Outlining, RuleTrials
from retinaflow.methods.lesion_finder.stored import Stored, stored_samples

NEVER = np.float32(-12)  # the log odds of a cell that is not seen
COUNTS = ["lesions", "uncertainty", "hidden", *Agreement._fields]

Row = dict[str, float | str]


class Finder(NamedTuple):
    """A classifier, and the rule that makes outlines of its probabilities."""

    classifier: Arrays
    rule: Rule


def odds_maps(planes: Planes, classifiers: list[Arrays]) -> Iterator[np.ndarray]:
    """Each classifier's log odds on the working grid."""
    features, seen = pixel_features(planes), planes.state == SEEN
    for classifier in classifiers:
        yield np.where(seen, log_odds(classifier, features), NEVER)


def run_trials(task: TaskData, step: RuleTrials) -> Saved:
    """What each rule would make of some traced pictures, with the classifiers that lack them."""
    folds, classifier, trials = Folds(task), cache(task.analyses.arrays), []
    for row, name in step.share(enumerate(task.rows["sample"])):
        sample, numbers = Stored(task.details[step.planes.recipe], name), folds.tried_on(row)
        for picture in sample.traced:
            planes = sample.planes(picture)
            traced = planes.coverage(sample.tracing(picture)) > 0.5
            maps = odds_maps(planes, [classifier(str(number)) for number in numbers])
            for number, odds in zip(numbers, maps, strict=True):
                trials.append((number, row, traced.sum(), *outlines.try_rules(odds, traced).T))
    columns = ["classifier", "row", "traced", "found", "shared"]
    return {"trials": pd.DataFrame(trials, columns=columns)} if trials else {}


class Trials:
    """What the jobs of `RuleTrials` found."""

    def __init__(self, task: TaskData) -> None:
        self.folds, self._analyses = Folds(task), task.analyses
        self._table = task.analyses.table("trials")
        self.finder = cache(self._finder)

    def dice(self, fold: int) -> np.ndarray:
        """Of each rule, pooled over the fold's inner predictions."""
        table = self._table
        inner = pd.concat(
            table[(table["classifier"] == number) & rows[table["row"]]]
            for number, rows in self.folds.inner[fold].items()
        )
        found, shared = (np.sum(inner[name].to_list(), axis=0) for name in ("found", "shared"))
        return 2 * shared / np.maximum(found + inner["traced"].sum(), 1)

    def _finder(self, fold: int) -> Finder:
        rule = outlines.best_rule(self.dice(fold))
        return Finder(self._analyses.arrays(str(self.folds.own[fold])), rule)


def run_outlining(task: TaskData, step: Outlining) -> Saved:
    """Some of the study's samples. A traced one is scored once for each repeat."""
    trials, details = Trials(task), task.details[step.planes.recipe]
    rows, masks = [], []
    for name in step.share(stored_samples(details)):
        sample, own = Stored(details, name), trials.folds.outlining(name)
        for fold in dict.fromkeys([own, *trials.folds.testing(name)]):
            pictures, runs = outline_sample(sample, trials.finder(fold))
            rows += [row | {"outer_fold": fold, "is_published": fold == own} for row in pictures]
            masks += [runs] if fold == own else []
    return {"pictures": pd.DataFrame(rows), "masks": masks_table(masks)} if rows else {}


def outline_sample(sample: Stored, finder: Finder) -> tuple[list[Row], pd.DataFrame]:
    """A row for each picture, with NaN for one that shows nothing; and the rows of masks/."""
    contents, rows, runs = sample.contents, [], []
    scale = {"pixel_mm2": contents.pixel_mm2 or np.nan, "bscan_mm": contents.bscan_mm or np.nan}
    for picture in contents.pictures:
        counts: dict[str, float] = dict.fromkeys(COUNTS, np.nan)
        if picture.box:
            planes = sample.planes(picture)
            [odds] = odds_maps(planes, [finder.classifier])
            mask = outlines.outline(odds, finder.rule, planes, contents.shape)
            counts |= _describe(mask, odds, planes, finder.rule)
            if picture.tracing:
                counts |= outlines.agreement(mask, sample.tracing(picture))._asdict()
            runs.append(
                mask_runs({(picture.name, LESION): contents.correction.mask_to_input(mask)})
            )
        row: Row = {"sample": sample.sample, "picture": picture.name, "tracing": picture.tracing}
        rows.append(row | {name: float(value) for name, value in (counts | scale).items()})
    return rows, pd.concat(runs).assign(sample=sample.sample)


def _describe(
    mask: np.ndarray, odds: np.ndarray, planes: Planes, rule: Rule
) -> Iterator[tuple[str, float]]:
    yield "lesions", outlines.count_lesions(mask)
    yield "found_px", int(np.count_nonzero(mask))
    yield "uncertainty", outlines.uncertainty(odds, rule.threshold)
    beside = cv2.dilate((planes.state == HIDDEN).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    yield "hidden", bool(beside.any() and planes.coverage(mask)[beside].any())
