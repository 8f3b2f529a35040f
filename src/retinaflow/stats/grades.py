"""Metrics of classes that have an order, where a near miss is better than a far one."""

import numpy as np

from retinaflow.stats.intervals import Estimate, ratio_estimate, score_interval

KAPPA = "weighted_kappa"
DISTANCE = "off_by_"  # with a number of grades


def grade_metrics(
    y: np.ndarray,
    predicted: np.ndarray,
    grades: int,
    patient: np.ndarray,
    repeats: int = 1,
    dependence: float = 1,
) -> dict[str, Estimate]:
    """Weighted kappa, and the share of rows that are off by each number of grades.

    Parameters
    ----------
    y, predicted : (rows,) int arrays
        True and decided grades, from 0.
    grades : int
    patient : (rows,) int array
        From 0.
    repeats : int
        How often each row is there.
    dependence : float
        A factor on the variances; see `fold_dependence`.

    Returns
    -------
    dict of Estimate
        By the metric's name.
    """
    estimates = {KAPPA: kappa_estimate(y, predicted, grades, patient, dependence)}
    once = np.full(len(y), 1 / repeats)
    for distance in range(1, grades):
        hits = once * (np.abs(y - predicted) == distance)
        estimates[f"{DISTANCE}{distance}"] = ratio_estimate(hits, once, patient, dependence)
    return estimates


def kappa_estimate(
    y: np.ndarray, predicted: np.ndarray, grades: int, patient: np.ndarray, dependence: float = 1
) -> Estimate:
    """Cohen's (1968) kappa with quadratic weights, from -1 to 1. Parameters as for `grade_metrics`.

    The variance is the delta method's, summed within patients, with one error of the size that
    chance would make added, so that it does not vanish at perfect agreement. At a supposed truth
    it is taken to scale as 1 - kappa², which gives a score interval.
    """
    costs = (np.arange(grades)[:, None] - np.arange(grades)) ** 2
    true, called = (np.bincount(each, minlength=grades) / len(y) for each in (y, predicted))
    by_chance = true @ costs @ called
    if not by_chance:  # one grade is all that there is
        return Estimate(np.nan, np.nan, np.nan, np.zeros(patient.max() + 1))
    loss = costs[y, predicted].mean() / by_chance  # 1 - kappa
    # A row moves the observed disagreement, and through both margins the one expected by chance.
    on_chance = (costs @ called)[y] + (true @ costs)[predicted] - by_chance
    influence = np.bincount(patient, loss * on_chance - costs[y, predicted]) / (by_chance * len(y))
    one_error = true @ costs**2 @ called / by_chance**2 / len(np.unique(patient))
    scale = (influence @ influence + one_error**2) / (loss * (2 - loss) + 2 * one_error)
    # The score interval is sought from 0 to 1, so it is that of (1 + kappa) / 2.
    halved = score_interval(1 - loss / 2, lambda p: dependence * scale * p * (1 - p), influence)
    return Estimate(float(1 - loss), 2 * halved.low - 1, 2 * halved.high - 1, influence)
