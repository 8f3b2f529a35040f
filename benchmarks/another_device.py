"""The test of a sheet as a whole, and recalibration, on real scans of four sources.

Run benchmarks/another_device.yaml as it says, then: python benchmarks/another_device.py [RESULTS]

The saved models predict from the features in RESULTS, so no scan is measured twice.
"""

import sys
from dataclasses import replace
from pathlib import Path

from timing import REAL_DATA

# isort: split
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from retinaflow.framework.features import FeatureShards
from retinaflow.framework.learners import thinned
from retinaflow.framework.model import Model
from retinaflow.learn import recalibration
from retinaflow.learn.ensemble import Ensemble, log_odds
from retinaflow.learn.shift import FALSE_ALARMS, fit_shift, shift_p
from retinaflow.learn.splits import TooFewPatients, assign_folds

RESULTS = Path(sys.argv[1] if sys.argv[1:] else "results")
SETS = {"octa500": "octa500-3mm", "rossa": "rossa", "noor": "oct-noor", "octdl": "oct-octdl"}
CLASSES = {"octa500": ["NORMAL", "DR"]} | {s: ["AMD", "DME", "normal"] for s in ("noor", "octdl")}
METHODS = {"": "embedding", "_layers": "oct_layers", "_rings": "octa_rings", "_both": "fusion"}
DRAWS, LOCAL_EYES = 100, 30


class ShardsOf(FeatureShards):
    """One set's features, for a model that asks for another's."""

    def __init__(self, name, asked):
        super().__init__(RESULTS.glob(f"{name}*/features/**/*.parquet"))
        self.names = asked, name

    def table(self, source, rows):
        own = source._replace(study=source.study.replace(*self.names))
        return replace(super().table(own, rows), source=source)


def rows_of(name, suffix):
    """The usable samples of a study, with numbers for their classes and patients."""
    rows = pd.read_csv(REAL_DATA / SETS[name] / "samples.csv", dtype=str)
    qc = pd.read_csv(RESULTS / f"{name}{suffix}" / "qc.csv", dtype=str)
    rows = rows[~rows["sample"].isin(qc.loc[qc["severity"] == "excluded", "sample"])]
    if name in CLASSES:
        rows = rows.assign(y=pd.Index(CLASSES[name]).get_indexer(rows["label"])).query("y >= 0")
    patients = pd.factorize(rows["patient"].fillna(rows["sample"]))[0]
    return rows.assign(group=patients, unit=range(len(rows))).reset_index(drop=True)


def sheet_test(training, other, suffix):
    tables = [
        pd.read_parquet(next((RESULTS / f"{name}{suffix}" / "features").iterdir()))
        .astype({"sample": str})
        .set_index("sample")
        for name in (training, other)
    ]
    rows, new = rows_of(training, suffix), rows_of(other, suffix)
    x = thinned(tables[0].loc[rows["sample"]].to_numpy(float))
    # The columns stand in one order, though the sets have their own names for their one layer.
    new_x = thinned(tables[1].loc[new["sample"]].to_numpy(float))
    y, groups = rows["y"].to_numpy(), rows["group"].to_numpy()
    p = shift_p(fit_shift(x, y, groups), new_x, new["group"].to_numpy())
    print(f"{METHODS[suffix]}, {training} against {other}: p = {p:.2g}")
    found = {}
    for draw in range(DRAWS):
        held_out = assign_folds(y, groups, 5, seed=draw) == 0
        trained = fit_shift(x[~held_out], y[~held_out], groups[~held_out])
        parts = {"all classes": held_out} | {f"class {c}": held_out & (y == c) for c in set(y)}
        for part, own in parts.items():
            found.setdefault(part, []).append(shift_p(trained, x[own], groups[own]))
    for part, values in found.items():
        fired, tested = np.sum(np.array(values) < FALSE_ALARMS), np.isfinite(values).sum()
        print(f"  a held-out fifth, {part}: fired on {fired} of {tested}")


def local_draws(rows):
    """Masks of the local scans, and of those of the other patients.

    Where patients have many scans, the local ones come from half of them, or none would be left.
    """
    for draw in range(DRAWS):
        open_to = np.arange(len(rows.y))
        if len(set(rows.groups)) < 2 * LOCAL_EYES:
            open_to = np.flatnonzero(assign_folds(rows.y, rows.groups, 2, seed=draw))
        local = np.random.default_rng(draw).choice(open_to, LOCAL_EYES, replace=False)
        yield rows.take(local), rows.take(~np.isin(rows.groups, rows.groups[local]))


def recalibrated(local, others):
    arrays = recalibration.fit_recalibration(local)
    scores = recalibration.recalibrated_scores(arrays, others.probabilities, others.x)
    return recalibration.decider(arrays).predict(scores)[1]


def recalibrate(training, other, suffix):
    model = Model.load(RESULTS / f"{training}{suffix}" / "diagnosis" / "model.zip")
    table, features = rows_of(other, suffix), ShardsOf(other, asked=training)
    before = model.predictor.predict(model.arrays, features, {}, table)
    rows = recalibration.LocalRows(
        before[[f"p_{name}" for name in CLASSES[other]]].to_numpy(),
        model.predictor.profile(features, table),
        *(table[column].to_numpy() for column in ("y", "group", "unit")),
    )
    found = []
    for local, others in local_draws(rows):
        try:
            if set(local.y) != set(rows.y):
                continue
            told = recalibration.cross_validate(local).predicted
        except TooFewPatients:  # `recalibrate` refuses such a sheet
            continue
        platt = Ensemble.learn(log_odds(local.probabilities)[None], local.y)
        blind = [r._replace(probabilities=np.ones_like(r.probabilities)) for r in (local, others)]
        called = {
            "recalibrated": recalibrated(local, others),
            "calibration alone": platt.predict(log_odds(others.probabilities)[None])[1],
            "the local eyes alone": recalibrated(*blind),
        }
        found.append(
            {name: balanced_accuracy_score(others.y, own) for name, own in called.items()}
            | {"its own cross-validation": balanced_accuracy_score(local.y, told)}
        )
    accuracy = balanced_accuracy_score(table["label"], before["predicted"])
    print(f"{METHODS[suffix]}, {training} to {other}, {len(found)} draws: before {accuracy:.3f}")
    for name, values in pd.DataFrame(found).items():
        print(f"  {name} {values.mean():.3f} (SD {values.std():.3f})")


for suffix in ("", "_rings"):
    sheet_test("octa500", "rossa", suffix)
for pair in (("noor", "octdl"), ("octdl", "noor")):
    for suffix in ("", "_layers"):
        sheet_test(*pair, suffix)
    for suffix in ("", "_layers", "_both"):
        recalibrate(*pair, suffix)
