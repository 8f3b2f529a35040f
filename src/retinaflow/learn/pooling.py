"""Pool the probabilities of several sources, with weights that each has to earn."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

# Twice the gain in log likelihood for which a source joins: a one-sided test at 5%.
LEAST_GAIN = 2.71
RIDGE = 0.5  # on the weights, beside a log likelihood in which each patient counts once
# Calibrated sources that are independent deserve 1. More would magnify a weak one's luck.
MOST_WEIGHT = 1
_LEAST_PROBABILITY = 1e-6


def pool(probabilities: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The prior, times each source's ratio to it raised to its weight: a logarithmic pool.

    Parameters
    ----------
    probabilities : (sources, rows, classes) array
    weights : (sources,) array
        1 takes a source at its word, and 0 ignores it.
    prior : (classes,) array
        The classes' shares of the training rows.

    Returns
    -------
    (rows, classes) array
    """
    return softmax(np.log(prior) + np.tensordot(weights, _evidence(probabilities, prior), 1), 1)


def fit_weights(probabilities: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The best source, and then each other one that improves the pool by more than chance would.

    Parameters
    ----------
    probabilities : (sources, rows, classes) array
        Calibrated, and of rows that had no say in the models that gave them.
    y, groups : (rows,) int arrays
        Classes and patients.

    Returns
    -------
    (sources,) array
        For `pool`. They lie from 0 to 1, and a source that stands alone has 1.
    """
    prior = np.bincount(y, minlength=probabilities.shape[2]) / len(y)
    evidence, truth = _evidence(probabilities, prior), np.eye(len(prior))[y]
    share = 1 / np.bincount(groups)[groups]

    def fitted(chosen: Sequence[int], most: float = np.inf) -> tuple[float, np.ndarray]:
        own = evidence[list(chosen)]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = log_softmax(np.log(prior) + np.tensordot(weights, own, 1), 1)
            slope = np.tensordot(own, share[:, None] * (np.exp(log_p) - truth))
            penalty = RIDGE * weights @ weights / 2
            return penalty - share @ log_p[np.arange(len(y)), y], slope + RIDGE * weights

        start = np.full(len(chosen), 1 / len(chosen))
        bounds = [(0, most)] * len(chosen)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
        return found.fun, found.x

    chosen: list[int] = []
    least = np.inf
    while others := [source for source in range(len(evidence)) if source not in chosen]:
        # Without the limit, or a copy of a source could join just to lift it.
        losses = {source: fitted([*chosen, source])[0] for source in others}
        best = min(others, key=losses.__getitem__)
        if 2 * (least - losses[best]) < LEAST_GAIN:
            break
        chosen.append(best)
        least = losses[best]
    weights = np.zeros(len(evidence))
    weights[chosen] = fitted(chosen, MOST_WEIGHT)[1] if len(chosen) > 1 else 1
    return weights


def _evidence(probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(min=_LEAST_PROBABILITY) / prior)
