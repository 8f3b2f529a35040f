"""How often `differences.csv` finds what is not there, and what it costs. All is simulated."""

import sys
import time
from pathlib import Path

import numpy as np
import statsmodels.api as sm

from retinaflow.stats.regression import clustered_regression

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.null_cohorts import null_cohort, null_p

COHORTS = 4000


def lesion(noise):
    return 10 * np.clip(noise - 0.84, 0, None)


DESIGNS = {
    "equal groups": {},
    "15% ill": {"ill": 0.15},
    "15% ill, who vary twice as much": {"ill": 0.15, "spread": 2},
    "half of the ill have a healthy fellow eye": {"discordant": 0.5},
    "fellow eyes correlate 0.95": {"correlation": 0.95},
    "15% ill, log-normal values": {"ill": 0.15, "shape": np.exp},
    "equal groups, a lesion that 80% lack": {"shape": lesion},
    "15% ill, a lesion that 80% lack": {"ill": 0.15, "shape": lesion},
}


def statsmodels_fit(y, y_class, others, patient, clustered):
    model = sm.OLS(y, np.column_stack([y_class, others]))
    if not clustered:
        return model.fit()
    return model.fit(cov_type="cluster", cov_kwds={"groups": patient}, use_t=True)


def false_alarms():
    print("| cohorts | patients | retinaflow | the usual sandwich | eyes as people |")
    for number, (title, design) in enumerate(DESIGNS.items()):
        for fewest, most in ((20, 200), (20, 20)):
            rng, p = np.random.default_rng([number, most]), []
            for _ in range(COHORTS):
                cohort = null_cohort(rng, rng.integers(fewest, most + 1), **design)
                theirs = (statsmodels_fit(*cohort, each).pvalues[0] for each in (True, False))
                p.append([null_p(*cohort), *theirs])
            shares = " | ".join(f"{share:.1%}" for share in np.mean(np.array(p) < 0.05, axis=0))
            print(f"| {title} | {fewest} to {most} | {shares} |", flush=True)


def speed(measurements=500):
    rng = np.random.default_rng(0)
    _, y_class, others, patient = null_cohort(rng, 2780)
    y = rng.normal(size=(len(patient), measurements))
    gappy = np.where(rng.random(y.shape) < 0.02, np.nan, y)
    for title, values in (("complete", y), ("each with its own empty values", gappy)):
        start = time.process_time()
        clustered_regression(values, y_class[:, None], others, patient)
        print(f"{y.shape}, {title}: {time.process_time() - start:.2f} s")
    start = time.process_time()
    for column in y.T:
        statsmodels_fit(column, y_class, others, patient, clustered=True)
    print(f"statsmodels, without the correction: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    speed()
    false_alarms()
