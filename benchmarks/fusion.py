"""Fusion against its best source, and on made-up labels: `python benchmarks/fusion.py [DRAWS]`.

The real table is the Wisconsin breast cancer set that comes with scikit-learn. It is not of eyes,
but its columns fall into sources that are correlated as real measurements are.
"""

import sys
from pathlib import Path

import timing  # noqa: F401 (one thread)

# isort: split
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.fused import fuse_arrays

from retinaflow.methods.fusion.evaluation import COMPARED, nested_metrics

CANCER = load_breast_cancer(as_frame=True)


def signal(rng, y, strength, width=5):
    """Features in which neighbouring classes lie `strength` standard deviations apart."""
    return rng.normal(size=(len(y), width)) + strength * y[:, None] / width**0.5


def many_candidates(rng, y):
    """Noise, for KNN and SVM on every combination of two tables."""
    return [signal(rng, y, 0, 20) for _ in range(2)]


def cases(rng):
    """By name: the sources, the labels and the patients."""
    for n in (60, 200):
        y, own = np.arange(n) % 2, np.arange(n)
        good, noise = signal(rng, y, 1.8), signal(rng, y, 0, 20)
        yield f"{n}: good + noise", {"a": good, "b": noise}, y, own
        yield (
            f"{n}: good + noise searched widely",
            {"a": good, "b": many_candidates(rng, y)},
            y,
            own,
        )
        yield f"{n}: good + weak", {"a": good, "b": signal(rng, y, 0.8)}, y, own
        yield f"{n}: two good", {"a": good, "b": signal(rng, y, 1.8)}, y, own
    y = np.arange(150) % 3
    three = {"a": signal(rng, y, 1.5), "b": signal(rng, y, 1), "c": signal(rng, y, 0, 20)}
    yield "150, 3 classes: good + fair + noise", three, y, np.arange(150)

    rows = rng.choice(len(CANCER.target), 200, replace=False)
    table, y, own = CANCER.data.iloc[rows], CANCER.target.to_numpy()[rows], np.arange(200)
    for words in (("radius", "texture", "symmetry"), ("mean", "error", "worst")):
        sources = {word: table.filter(like=word).to_numpy() for word in words}
        yield f"real, 200: {' + '.join(words)}", sources, y, own

    # Two eyes of a patient are nearly alike, so a split that parted them would score high.
    patient = np.arange(120) // 2
    made_up = rng.permutation(60)[patient] % 2

    def both_eyes(x):
        return x[patient] + rng.normal(0, 0.05, (120, x.shape[1]))

    real = CANCER.data.to_numpy()[rows[:60]]
    wide = [both_eyes(x) for x in many_candidates(rng, np.zeros(60))]
    yield "made-up labels", {"a": both_eyes(real / real.std(axis=0)), "b": wide}, made_up, patient

    y = np.arange(60) % 2
    wide = [signal(rng, y, 1.6, 20) for _ in range(2)]
    yield "60: weak + good searched widely", {"a": signal(rng, y, 0.8), "b": wide}, y, np.arange(60)


def main(draws):
    rows = []
    for draw in range(draws):
        for case, sources, y, patient in cases(np.random.default_rng(draw)):
            task, folds, _ = fuse_arrays(sources, y, patient, seed=draw)
            for name, own in folds.items():
                found = nested_metrics(task, own)
                rows += [(case, metric, draw, name, found[metric].value) for metric in COMPARED]
    table = pd.DataFrame(rows, columns=["case", "metric", "draw", "model", "value"])
    for (metric, case), own in table.groupby(["metric", "case"], sort=False):
        scores = own.pivot(index="draw", columns="model", values="value")
        fusion = scores.pop("fusion")
        best = scores[scores.mean().idxmax()]
        gain = fusion - best
        print(
            f"{metric:18} {case:40} best source {best.mean():.3f}  fusion {fusion.mean():.3f} "
            f"± {fusion.sem():.3f}  gain {gain.mean():+.3f} ± {gain.sem():.3f}  "
            f"least {gain.min():+.3f}  over a point under: {(gain < -0.01).sum()} of {draws}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
