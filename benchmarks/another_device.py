"""The test of a sheet as a whole, and recalibration, on real scans of four sources.

Run: retinaflow run benchmarks/another_device.yaml --directory .
then: python benchmarks/another_device.py [RESULTS]
"""

import sys
from pathlib import Path

from timing import REAL_DATA

# isort: split
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from retinaflow.framework.learners import thinned
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.classifiers.catalogue import Classifier
from retinaflow.learn.ensemble import YOUDEN, Ensemble, log_odds
from retinaflow.learn.recalibration import recalibrate
from retinaflow.learn.shift import FALSE_ALARMS, fit_shift, shift_p
from retinaflow.learn.splits import assign_folds

RESULTS = Path(sys.argv[1] if sys.argv[1:] else "results")
SETS = {"octa500": "octa500-3mm", "rossa": "rossa", "noor": "oct-noor", "octdl": "oct-octdl"}
DRAWS, LOCAL_EYES = 100, 30
LINEAR = Classifier(kind="logistic_regression", C=0.01)


def load(study, classes=None):
    """Features, class numbers and patient numbers."""
    (recipe,) = (RESULTS / study / "features").iterdir()
    features = pd.read_parquet(recipe).astype({"sample": str}).set_index("sample").sort_index()
    sheet = pd.read_csv(REAL_DATA / SETS[study] / "samples.csv", dtype=str).set_index("sample")
    sheet = sheet.loc[features.index]
    sheet = sheet[sheet["label"].isin(classes)] if classes else sheet
    y = pd.Index(classes or []).get_indexer(sheet["label"])
    patients = pd.factorize(sheet["patient"].fillna(sheet.index.to_series()))[0]
    return features.loc[sheet.index].to_numpy(float), y, patients


def sheet_test(name, training, other_name, other):
    x, y, groups = thinned(training[0]), *training[1:]
    p = shift_p(fit_shift(x, y, groups), thinned(other[0]), other[2])
    print(f"{name} against {other_name}: p = {p:.2g}")
    found = {}
    for draw in range(DRAWS):
        held_out = assign_folds(y, groups, 5, seed=draw) == 0
        trained = fit_shift(x[~held_out], y[~held_out], groups[~held_out])
        parts = {"all classes": held_out} | {f"class {c}": held_out & (y == c) for c in set(y)}
        for part, rows in parts.items():
            found.setdefault(part, []).append(shift_p(trained, x[rows], groups[rows]))
    for part, values in found.items():
        fired, tested = np.sum(np.array(values) < FALSE_ALARMS), np.isfinite(values).sum()
        print(f"  a held-out fifth of {name}, {part}: fired on {fired} of {tested}")


def recalibration(training, other):
    (x, y, groups), (new_x, new_y, patients) = training, other
    fold, inner = assign_folds(y, groups, 10, seed=0), np.empty((len(y), y.max() + 1))
    for test in (fold == number for number in np.unique(fold)):
        fitted = fitting.fit(LINEAR, x[~test], y[~test], groups[~test], seed=0)
        inner[test] = fitting.predict(LINEAR.kind, fitted, x[test])
    scores = fitting.predict(LINEAR.kind, fitting.fit(LINEAR, x, y, groups, seed=0), new_x)
    probabilities, before = Ensemble.learn(inner[None], y).predict(scores[None])
    after, told = [], []
    for draw in range(DRAWS):
        local = np.random.default_rng(draw).permutation(len(new_y)) < LOCAL_EYES
        own = recalibrate(
            probabilities[local], new_y[local], patients[local], patients[local], YOUDEN
        )
        predicted = own.ensemble.predict(log_odds(probabilities[~local])[None])[1]
        after.append(balanced_accuracy_score(new_y[~local], predicted))
        told.append(balanced_accuracy_score(new_y[local], own.predicted))
    print(
        f"Balanced accuracy before {balanced_accuracy_score(new_y, before):.3f}; recalibrated on "
        f"{LOCAL_EYES} eyes {np.mean(after):.3f} (SD {np.std(after):.3f}); by its own "
        f"cross-validation {np.mean(told):.3f} (SD {np.std(told):.3f})"
    )


sheet_test("OCTA-500", load("octa500", ["NORMAL", "DR"]), "ROSSA", load("rossa"))
noor, octdl = (load(name, ["normal", "AMD", "DME"]) for name in ("noor", "octdl"))
sheet_test("Noor", noor, "OCTDL", octdl)
sheet_test("OCTDL", octdl, "Noor", noor)
recalibration(noor, octdl)
