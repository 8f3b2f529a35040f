"""Turn categories into columns of 0 and 1, by what the training rows alone say."""

import numpy as np

from retinaflow.learn.candidates import Arrays

FEWEST_PATIENTS = 2  # a level of one patient is that patient's name
MOST_LEVELS = 50  # of one category: the commonest


def fit_one_hot(x: np.ndarray, is_category: np.ndarray, groups: np.ndarray) -> Arrays:
    """Learn which levels get a column.

    Parameters
    ----------
    x : (rows, columns) array
        Training rows. In a category's column, any number stands for a level. NaN is missing.
    is_category : (columns,) bool array
    groups : (rows,) int array
        Patients.

    Returns
    -------
    dict of arrays
        `is_category`, and for each new column its `level` and the `level_column` that holds it.
    """
    columns, levels = [], []
    for column in np.flatnonzero(is_category):
        known = ~np.isnan(x[:, column])
        by_patient = np.unique([x[known, column], groups[known]], axis=1)[0]
        found, patients = np.unique(by_patient, return_counts=True)
        commonest = np.argsort(-patients, kind="stable")[:MOST_LEVELS]
        kept = found[commonest[patients[commonest] >= FEWEST_PATIENTS]]
        columns += [column] * len(kept)
        levels += list(kept)
    found_levels = {"level_column": np.array(columns, int), "level": np.array(levels, float)}
    return {"is_category": is_category} | found_levels


def one_hot(encoder: Arrays, x: np.ndarray) -> np.ndarray:
    """The quantities of `x` (rows, columns), then its levels. Any other level is 0 throughout."""
    indicators = x[:, encoder["level_column"]] == encoder["level"]
    encoded = np.hstack([x[:, ~encoder["is_category"]], indicators])
    return encoded if encoded.shape[1] else np.zeros((len(x), 1))  # a classifier needs a column
