"""Whether the way in which the scans were taken or saved could explain a result."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from retinaflow.stats.intervals import auc_estimate
from retinaflow.study.quality import correction_flags

FALSE_ALARMS = 0.02  # the chance of a warning on unrelated labels, over all factors together
LEAST_AUC = 0.6  # a weaker factor explains too little to warn of
BINS = 5


def picture_factors(pictures: pd.DataFrame) -> pd.DataFrame:
    """How each sample was saved and put right, from `describe` rows. Quantities are logarithms."""
    quantities = {
        "image size": np.log(pictures["width"] * pictures["height"]),
        "image shape": np.log(pictures["width"] / pictures["height"]),
        "JPEG compression": np.log(pictures["jpeg_step"]),
    }
    formats = pictures["format"] + pictures["bits"].astype(str)
    # Rounded, since the mean of equal numbers may differ in its last digit with their count.
    factors = pd.DataFrame(quantities).groupby(pictures["sample"]).mean().round(6)
    factors["file format"] = formats.groupby(pictures["sample"]).max()
    for check, flags in correction_flags(pictures).groupby("check"):
        factors[f"picture {str(check).replace('_', ' ')}"] = factors.index.isin(flags["sample"])
    return factors


def acquisition_aucs(rows: pd.DataFrame, fold: np.ndarray, factors: pd.DataFrame) -> pd.DataFrame:
    """How well each factor alone predicts the class: factor, auc, low, high, p and confounds.

    `rows` has sample, group (the patient's number) and y. `factors` is indexed by sample; a column
    of floats is a quantity, and any other a category. Factors that do not vary are left out.
    """
    y, patient = rows["y"].to_numpy(), rows["group"].to_numpy()
    table = []
    for name, cells in factors.items():
        values = rows["sample"].map(cells)
        level, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
        if len(levels) < 2:
            continue
        if values.dtype.kind == "f":
            shares = _shares_nearby(level, levels.to_numpy(), y, fold)
            p = _quantity_p(values, y, patient)
        else:
            shares = _shares(_counts_elsewhere(level, y, fold)[fold, level], y)
            p = _category_p(level, y, patient)
        table.append((name, *auc_estimate(shares, y, patient, fold)[:3], p))
    aucs = pd.DataFrame(table, columns=["factor", "auc", "low", "high", "p"])
    beyond_chance = aucs["p"] * len(aucs) < FALSE_ALARMS  # Bonferroni's correction
    return aucs.assign(confounds=beyond_chance & (aucs["auc"] >= LEAST_AUC))


def _counts_elsewhere(level: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """(fold, level, class): how many rows the other folds hold."""
    counts = np.zeros((fold.max() + 1, level.max() + 1, y.max() + 1))
    np.add.at(counts, (fold, level, y), 1)
    return counts.sum(axis=0) - counts


def _shares(counts: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The classes' shares of (row, class) counts, with one row of the whole cohort's mix added."""
    smoothed = counts + np.bincount(y) / len(y)
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _shares_nearby(
    level: np.ndarray, values: np.ndarray, y: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """The classes' shares among the other folds' rows of the nearest values.

    Neighbours, not a line: one class may lie on both sides of another.
    """
    counts = _counts_elsewhere(level, y, fold)
    neighbours = np.sqrt(len(y))
    cells, cell_of_row = np.unique([fold, level], axis=1, return_inverse=True)
    nearby = []
    for own_fold, own_level in cells.T:
        distance = np.abs(values - values[own_level])
        order = np.argsort(distance, kind="stable")
        reached = counts[own_fold, order].sum(axis=1).cumsum()
        reach = distance[order[np.argmax(reached >= min(neighbours, reached[-1]))]]
        nearby.append(counts[own_fold, distance <= reach].sum(axis=0))
    return _shares(np.array(nearby)[cell_of_row], y)


def _quantity_p(values: pd.Series, y: np.ndarray, patient: np.ndarray) -> float:
    """The lesser p of two tests, doubled: of the classes' means, and of their spread over bins."""
    bins = np.ceil(BINS * values.rank(pct=True)).to_numpy(int)
    return min(1.0, 2 * _means_p(values, y, patient), 2 * _category_p(bins, y, patient))


def _means_p(values: pd.Series, y: np.ndarray, patient: np.ndarray) -> float:
    """A score test of the share of variance between classes. A patient counts once in each."""
    own = values.groupby([y, patient]).mean()
    if own.nunique() < 2:
        return 1.0
    explained = own.groupby(level=0).transform("mean").var() / own.var()
    return float(chdtrc(len(np.unique(y)) - 1, (len(own) - 1) * explained))


def _category_p(level: np.ndarray, y: np.ndarray, patient: np.ndarray) -> float:
    """Pearson's test of level against class, counting a patient once in each cell."""
    from scipy.stats import chi2_contingency  # slow to import, and most cohorts have no need

    _, level, y = np.unique([patient, level, y], axis=1)
    return float(chi2_contingency(pd.crosstab(level, y), correction=False).pvalue)
