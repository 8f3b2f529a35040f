"""How often the 95% interval of nested AUC covers the truth, on simulated features.

The truth is the fold models' mean AUC on fresh eyes.
Run: python benchmarks/interval_coverage.py [COHORTS]
"""

import sys

import timing  # noqa: F401 (one thread)

# isort: split
import numpy as np

from retinaflow.learn.candidates import Scored
from retinaflow.learn.nested import HeldOutRows, evaluate_fold
from retinaflow.learn.search import best, search
from retinaflow.learn.splits import nested_design
from retinaflow.stats.auc import within_fold_auc
from retinaflow.stats.intervals import auc_estimate

FEATURES, FRESH, MEMBERS = 12, 3000, 3
# Ridge regressions on the first few features; only the first four carry the disease.
GRID = [(width, penalty) for width in (2, 4, 8, 12) for penalty in (1, 30, 1000)]
MASKS = np.array([np.arange(FEATURES) < width for width, _ in GRID])
PENALTIES = np.array([penalty * np.eye(FEATURES) for _, penalty in GRID])
CANDIDATES = [{"id": number} for number in range(len(GRID))]


def eyes(rng, count, per_patient, prevalence, distance):
    """A patient's two eyes share their label, and 80% of their noise's variance."""
    patients = count // per_patient
    patient = np.repeat(np.arange(patients), per_patient)
    y = (patient < round(prevalence * patients)).astype(int)
    x = 0.8**0.5 * rng.normal(size=(patients, FEATURES))[patient]
    x += 0.2**0.5 * rng.normal(size=x.shape)
    x[:, :4] += y[:, None] * distance / 2
    return x, y, patient


def grid_scores(x, y, new):
    centre = x.mean(axis=0)
    gram = (x - centre).T @ (x - centre) * MASKS[:, None] * MASKS[:, :, None]
    moment = (x - centre).T @ (y - y.mean()) * MASKS
    scores = np.linalg.solve(gram + PENALTIES, moment[..., None])[..., 0] @ (new - centre).T
    return np.stack([-scores, scores], axis=2)


def one_cohort(seed, count, per_patient, prevalence, distance):
    rng = np.random.default_rng(seed)
    x, y, patient = eyes(rng, count, per_patient, prevalence, distance)
    fresh, fresh_y, _ = eyes(rng, FRESH, 1, 0.5, distance)
    design = nested_design(y, patient, seed=seed)

    def score(splits):
        yield Scored(
            CANDIDATES, [grid_scores(x[train], y[train], x[test]) for train, test in splits]
        )

    shortlists = search(score, y, design).shortlists
    trials, on_fresh = [], []
    for number, (train, _) in enumerate(design.outer_splits()):
        members = best(shortlists[number], MEMBERS)
        trials.append(evaluate_fold(members, y, design.roles[number], np.arange(len(y))))
        scores = grid_scores(x[train], y[train], fresh)[[m.candidate["id"] for m in members]]
        on_fresh.append(trials[-1].ensemble.predict(scores)[0])
    truth = within_fold_auc(np.array(on_fresh), fresh_y, np.zeros(FRESH, int)).mean()
    tested = HeldOutRows.of(design)
    probabilities = tested.gather([trial.probabilities for trial in trials])
    found = auc_estimate(probabilities, y[tested.row], patient[tested.row], tested.fold)
    return truth, found.value, found.high - found.low, found.low <= truth <= found.high


if __name__ == "__main__":
    cohorts = int(sys.argv[1]) if sys.argv[1:] else 500
    print("eyes | eyes a patient | ill | true AUC | estimate | width | coverage")
    for cohort in [(56, 1, 0.41), (120, 2, 0.5), (190, 1, 0.15), (300, 1, 0.5)]:
        for distance in (0, 0.6, 1.5, 3.05):
            runs = [one_cohort(seed, *cohort, distance) for seed in range(cohorts)]
            print(*cohort, *(f"{v:.3f}" for v in np.mean(runs, axis=0)), sep=" | ", flush=True)
