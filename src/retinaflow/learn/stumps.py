"""AdaBoost of one threshold per feature, with a score for each side and abstention on NaN.

A model holds, for each round, the `feature` read, its `threshold`, and the scores given `below`
(or at) and `above` it. The first rounds of a model are themselves the model of that many rounds.
"""

import numpy as np

from retinaflow.learn.candidates import Arrays

THRESHOLDS = 255  # tried per feature, at quantiles of the training values
QUORUM = 0.5  # the share of the model's range of scores that must vote on a row


def fit(x: np.ndarray, y: np.ndarray, rounds: int, smoothing: float) -> Arrays:
    """Boost with confidence-rated stumps (Schapire and Singer 1999), using each feature once.

    Each class starts with half of the weight. The weights are not scaled back to a sum of 1, so a
    round that has little left to explain scores little.

    Parameters
    ----------
    x : (rows, features) array
        NaN abstains.
    y : (rows,) bool array
    rounds : int
        The most rounds. Boosting stops when no unused feature varies.
    smoothing : float
        A weight added to each class on each side of a threshold.

    Returns
    -------
    dict of (rounds,) arrays
        Scores are half log odds.
    """
    cuts = {n: cut for n, column in enumerate(x.T) if len(cut := _thresholds(column))}
    # A row's cell is its class and its bin. NaN sorts after infinity, into a bin of its own.
    cells = {n: 2 * np.searchsorted([*cut, np.inf], x[:, n]) + y for n, cut in cuts.items()}
    weights = 0.5 / np.where(y, y.sum(), (~y).sum())
    chosen = []
    for _ in range(min(rounds, len(cuts))):
        splits = {n: _best_split(cells[n], weights, len(cuts[n])) for n in cells}
        feature = min(splits, key=lambda n: splits[n][0])
        _, best, sides = splits[feature]
        smoothed = sides + smoothing
        below, above = np.log(smoothed[:, 1] / smoothed[:, 0]) / 2
        chosen.append((feature, cuts[feature][best], below, above))
        score = _votes(x[:, feature], cuts[feature][best], below, above)
        weights *= np.exp(np.where(y, -score, score))
        del cells[feature]
    features, thresholds, belows, aboves = np.reshape(chosen, (-1, 4)).T
    return {
        "feature": features.astype(int),
        "threshold": thresholds,
        "below": belows,
        "above": aboves,
    }


def first_rounds(model: Arrays, rounds: int) -> Arrays:
    """The model that `fit` would give for fewer `rounds`."""
    return {name: values[:rounds] for name, values in model.items()}


def severity(model: Arrays, x: np.ndarray) -> np.ndarray:
    """The summed scores, from 0 to 1 over what the features that vote could give.

    Parameters
    ----------
    model : dict of arrays
        From `fit`.
    x : (..., features) array

    Returns
    -------
    (...) array
        NaN where the voters fall short of the QUORUM.
    """
    gained, span = np.zeros((2, *x.shape[:-1]))
    for feature, threshold, below, above in zip(
        model["feature"], model["threshold"], model["below"], model["above"], strict=True
    ):
        values, least = x[..., feature].astype(np.float32), min(below, above)
        gained += _votes(values, threshold, below - least, above - least)
        span += np.isfinite(values) * abs(above - below)
    enough = (span > 0) & (span >= QUORUM * np.abs(model["above"] - model["below"]).sum())
    return np.divide(gained, span, out=np.full_like(span, np.nan), where=enough)


def _votes(values: np.ndarray, threshold: float, below: float, above: float) -> np.ndarray:
    return below * (values <= threshold) + above * (values > threshold)


def _thresholds(values: np.ndarray) -> np.ndarray:
    known = np.sort(values[np.isfinite(values)].astype(np.float64))
    ranks = np.linspace(0, len(known) - 1, min(len(known), THRESHOLDS + 1)).round().astype(int)
    levels = np.unique(known[ranks])
    return (levels[:-1] + levels[1:]) / 2


def _best_split(cells: np.ndarray, weights: np.ndarray, cuts: int) -> tuple[float, int, np.ndarray]:
    """The least weighted error, its threshold's number, and the weight by (side, class).

    An abstention counts as half an error, as a guess would.
    """
    binned = np.bincount(cells, weights, minlength=2 * (cuts + 2)).reshape(-1, 2)
    running = binned[:-1].cumsum(axis=0)
    below, above = running[:-1], running[-1] - running[:-1]
    errors = (below + above[:, ::-1]).min(axis=1)
    best = int(errors.argmin())
    return errors[best] + binned[-1].sum() / 2, best, np.stack([below[best], above[best]])
