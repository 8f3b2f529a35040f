"""K nearest neighbours (Cover and Hart 1967), from the distances between rows."""

import numpy as np

from retinaflow.learn.kernel.simd import compiled


def class_shares(distances: np.ndarray, y: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """Each class's share of each row's nearest training rows.

    Parameters
    ----------
    distances : (rows, training rows) array
        Finite. Of equally distant training rows, the earlier is the nearer.
    y : (training rows,) int array
        Classes from 0.
    ks : (ks,) int array
        Numbers of neighbours. One that exceeds the training rows stands for all of them.

    Returns
    -------
    (ks, rows, classes) array
    """
    ks = np.minimum(ks, len(y))
    neighbours = y[_nearest(distances, ks.max())]
    votes = np.eye(y.max() + 1)[neighbours.T].cumsum(axis=0)
    return votes[ks - 1] / ks[:, None, None]


@compiled
def _nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """The first `count` columns of a stable argsort of each row, without sorting the rest."""
    order = np.zeros((len(distances), count), np.int64)
    for i in range(len(distances)):
        row, nearest, limit = distances[i], order[i], 0.0
        for j in range(len(row)):
            if j < count or row[j] < limit:
                place = min(j, count - 1)
                while place > 0 and row[j] < row[nearest[place - 1]]:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = j
                limit = row[nearest[-1]]
    return order
