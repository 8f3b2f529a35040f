"""Fill missing values and standardise columns, by what the training rows alone say."""

import numpy as np

from retinaflow.learn.candidates import Arrays


def fit_scaler(x: np.ndarray) -> Arrays:
    """Learn how to standardise each column.

    Parameters
    ----------
    x : (rows, columns) array
        Training rows, in any units. NaN and infinity are missing values.

    Returns
    -------
    dict of (columns,) arrays
        `fill`, the median (0 if no value is known), and the filled column's `centre` and `spread`.
        A constant column has an infinite spread, which silences it in new rows too.
    """
    known = np.isfinite(x)
    # One sort is many times faster than np.nanmedian on wide tables. NaN sorts last.
    ordered = np.sort(np.where(known, x, np.nan), axis=0)
    count, columns = known.sum(axis=0), np.arange(x.shape[1])
    fill = np.nan_to_num((ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2)
    filled = np.where(known, x, fill)
    spread = np.where(ordered[count - 1, columns] > ordered[0], filled.std(axis=0), np.inf)
    return {"fill": fill, "centre": filled.mean(axis=0), "spread": spread}


def standardise(scaler: Arrays, x: np.ndarray) -> np.ndarray:
    """`x` (rows, columns), filled and in standard deviations from the training rows' mean."""
    filled = np.where(np.isfinite(x), x, scaler["fill"])
    return np.ascontiguousarray((filled - scaler["centre"]) / scaler["spread"])
