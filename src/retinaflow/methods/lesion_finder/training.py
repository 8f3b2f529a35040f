"""Fitting pixel classifiers: those of the folds, and those of the learning curve."""

import numpy as np
import pandas as pd
from scipy.special import logit

from retinaflow.errors import InputError, Problem
from retinaflow.framework.features import common_scale
from retinaflow.framework.learners import prefixed
from retinaflow.framework.task import Saved, TaskData
from retinaflow.learn.candidates import Arrays
from retinaflow.learn.perceptron import fit_perceptron, log_odds
from retinaflow.learn.splits import TEST
from retinaflow.measure.lesions.examples import Examples
from retinaflow.measure.lesions.outlines import THRESHOLDS
from retinaflow.methods.lesion_finder.folds import Folds
from retinaflow.methods.lesion_finder.steps import LearningCurve, PixelFits
from retinaflow.methods.lesion_finder.stored import Stored
from retinaflow.methods.lesion_finder.tracings import DRAWN

MOST_EXAMPLES = 1_000_000  # that are held in memory
PASSES, PASS_ROWS = 12, 30_000
# An example is drawn as this power of the cells that it stands for. At 1, training would see the
# pictures as they are, and hardly a lesion; at 0 it would see too little plain tissue.
EVENNESS = 0.35
ENLARGED_WEIGHT = 8  # the cells that an example from an enlarged copy is taken to stand for
RAREST = 0.1  # about the least share of lesion in training, which many clear scans would drown
CURVE_HALVINGS = 4  # of the number of training patients


class TrainingSet:
    """The examples of all of a task's traced pictures."""

    def __init__(self, task: TaskData, recipe: str) -> None:
        self.seed = task.seed
        samples = [Stored(task.details[recipe], name) for name in task.rows["sample"]]
        common_scale({each.sample: {"bands": str(each.contents.bands)} for each in samples})
        traced = [(row, p) for row, sample in enumerate(samples) for p in sample.traced]
        most = MOST_EXAMPLES // max(len(traced), 1)
        parts = [_first(samples[row].examples(picture), most) for row, picture in traced]
        if not any(part.coverage.any() for part in parts):
            remedy = "Trace lesions in three patients or more, as white on black"
            raise InputError(Problem("the task", "no tracing marks a lesion", remedy))
        self.examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
        counts = [len(part.weight) for part in parts]
        self.row = np.repeat([row for row, _ in traced], counts)
        self.is_drawn = np.repeat([picture.tracing == DRAWN for _, picture in traced], counts)

    def fit(self, rows: np.ndarray) -> Arrays:
        """A classifier from the rows that a mask picks."""
        features, coverage, weight = self.examples
        if not len(own := np.flatnonzero(rows[self.row])):
            what = "a training part holds no tracing of a picture that shows anything"
            raise InputError(Problem("the task", what, "Trace more patients"))
        chance = np.where(weight[own] > 0, weight[own], ENLARGED_WEIGHT).astype(float) ** EVENNESS
        is_lesion = coverage[own] > 0.5
        if 0 < (share := chance[is_lesion].sum() / chance.sum()) < RAREST:
            chance[is_lesion] *= RAREST / share
        rng = np.random.default_rng(self.seed)
        passes = rng.choice(own, (PASSES, PASS_ROWS), p=chance / chance.sum())
        # A cell on the edge of a lesion counts as lesion as often as it is covered.
        labelled = ((features[at], coverage[at] > rng.random(PASS_ROWS)) for at in passes)
        return fit_perceptron(labelled, self.seed)

    def estimate(self, classifier: Arrays, rows: np.ndarray) -> pd.DataFrame:
        """From their examples: the cells of those rows that each threshold would outline."""
        own = rows[self.row] & self.is_drawn
        features, coverage, weight = (column[own] for column in self.examples)
        over = log_odds(classifier, features.T) > logit(THRESHOLDS)[:, None]
        weight, traced = weight.astype(float), coverage > 0.5
        counts = {"found": over @ weight, "shared": (over & traced) @ weight}
        return pd.DataFrame({"threshold": THRESHOLDS, **counts, "traced": traced @ weight})


def _first(examples: Examples, most: int) -> Examples:
    """They are in a random order, so the first stand for the rest."""
    features, coverage, weight = (column[:most].copy() for column in examples)
    return Examples(features, coverage, weight * (len(examples.weight) / max(len(weight), 1)))


def run_fits(task: TaskData, step: PixelFits) -> Saved:
    """Some of the classifiers, each under its number."""
    training, saved = TrainingSet(task, step.planes.recipe), Arrays()
    for number, rows in step.share(enumerate(Folds(task).trainings)):
        saved |= prefixed(str(number), training.fit(rows))
    return saved


def run_learning_curve(task: TaskData, step: LearningCurve) -> Saved:
    """Each outer fold of the first repeat again, with fewer of its training patients."""
    roles = task.design.roles[:-1][task.design.repeats == 0]
    patients = [np.unique(task.groups[role >= 0]) for role in roles]
    most = min(map(len, patients))
    sizes = sorted({most // 2**halving for halving in range(1, CURVE_HALVINGS + 1)} - {0})
    points = []
    for fold, own in enumerate(patients):
        rng = np.random.default_rng([task.seed, fold])
        points.append((fold, most, own))
        for size in sizes:  # two draws that share no patient
            points += [(fold, size, each) for each in rng.choice(own, (2, size), replace=False)]
    training, folds, tables = TrainingSet(task, step.planes.recipe), Folds(task), []
    for number, (fold, size, chosen) in step.share(enumerate(points)):
        rows = (roles[fold] >= 0) & np.isin(task.groups, chosen)
        if rows[training.row].any():
            fitted = task.analyses.arrays(str(folds.own[fold])) if size == most else None
            counts = training.estimate(fitted or training.fit(rows), roles[fold] == TEST)
            tables.append(counts.assign(point=number, fold=fold, patients=size))
    return {"curve": pd.concat(tables)} if tables else {}
