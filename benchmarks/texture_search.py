"""The texture search beside GridSearchCV: real eyes, the same ten folds, 210 candidates, one core.

Both sides go from histograms to every candidate's AUC. GridSearchCV is timed on a sample, which is
stated, and its fits are cut off at a million iterations.
"""

from timing import REAL_DATA, cpu_seconds  # isort: skip

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from texture_descriptors import SETTINGS, ours

from retinaflow.io.images import read_grey
from retinaflow.learn.candidates import Split
from retinaflow.learn.kernel.grid import KernelGrid, candidates_of
from retinaflow.learn.kernel.search import search
from retinaflow.learn.kernel.spaces import Block
from retinaflow.stats.auc import within_fold_auc

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.plain import frequencies, pipeline


def real_eyes(labels):
    folder = REAL_DATA / "octa500-3mm"
    sheet = pd.read_csv(folder / "samples.csv")
    sheet = sheet[sheet["label"].isin(labels)]
    images = [read_grey(folder / path) for path in sheet["path"]]
    return images, sheet["label"].map(labels.index).to_numpy()


def our_seconds(histograms, y, splits):
    rows = np.concatenate([split.test for split in splits])
    fold = np.repeat(range(len(splits)), [len(split.test) for split in splits])
    blocks = {layer: Block(counts, True) for layer, counts in histograms.items()}

    def run():
        for block in search(blocks, y, splits, KernelGrid()):
            within_fold_auc(np.concatenate(block.scores, axis=1), y[rows], fold)

    return cpu_seconds(run, repeats=2)


def their_seconds(histograms, y, splits, every, folds):
    """For all candidates and folds, from one candidate in `every` on `folds` folds."""
    everything = [
        c for v in ("whole", "pca") for c in candidates_of("", v, KernelGrid().classifiers())
    ]
    models = [pipeline(candidate, max_iter=10**6) for candidate in everything[every // 2 :: every]]
    grid = [{name: [step] for name, step in model.steps} for model in models]
    plain = GridSearchCV(models[0], grid, scoring="roc_auc", cv=splits[:folds], refit=False)
    seconds = cpu_seconds(lambda: plain.fit(frequencies(histograms, histograms), y))
    return seconds * len(everything) / len(models) * len(splits) / folds, len(models) * folds


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    images, y = real_eyes(["NORMAL", "DR"])
    splits = [Split(*s) for s in StratifiedKFold(10, shuffle=True, random_state=0).split(y, y)]
    print(f"{'CPU s':18}{'bins':>7}{'retinaflow':>12}{'GridSearchCV':>14}{'ratio':>7}  fits timed")
    for family, settings in SETTINGS.items():
        for setting in settings:
            counts = np.array(list(map(ours(family, *setting), images)))
            bins = counts.shape[1]
            sample = (1, 2) if bins <= 256 else (5, 1) if bins <= 4096 else (13, 1)
            fast = our_seconds({"layer": counts}, y, splits)
            slow, fits = their_seconds({"layer": counts}, y, splits, *sample)
            name = f"{family} {setting}"
            print(f"{name:18}{bins:7}{fast:12.2f}{slow:14.1f}{slow / fast:7.0f}  {fits} of 2100")
