"""Whether a set of new rows, as a whole, comes from another source than the training rows.

Another device moves every scan a little in the same direction. No single scan need look unusual,
but their mean does. Another mix of classes moves the mean too, so those directions are ignored.
"""

import numpy as np
from scipy.special import chdtrc

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.scaling import fit_scaler, standardise

FALSE_ALARMS = 0.001  # nominally; features have heavier tails than the test supposes
FEWEST_PATIENTS = 5
MOST_DEVIATIONS = 3  # so that one wild scan does not move the mean
_ROUNDING = 1e-9


def fit_shift(x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Arrays:
    """Summarise the training rows. No row can be had back from the summary.

    Parameters
    ----------
    x : (rows, features) array
        In any units. NaN is a missing value.
    y, groups : (rows,) int arrays
        Classes and patients.

    Returns
    -------
    dict of arrays
        For `shift_p`.
    """
    arrays = fit_scaler(x)
    z = _clipped(arrays, x)
    means = np.array([z[y == label].mean(axis=0) for label in np.unique(y)])
    _, lengths, directions = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    arrays["class_directions"] = directions[lengths > _ROUNDING]
    patients = _by_patient(arrays, x, groups)
    variances = np.linalg.svd(patients - patients.mean(axis=0), compute_uv=False) ** 2
    total = variances.sum()
    return arrays | {
        "mean": patients.mean(axis=0),
        "patients": np.array(len(patients)),
        "variance": np.array(total / (len(patients) - 1)),
        "freedom": np.array(total**2 / (variances @ variances) if total > _ROUNDING else 0.0),
    }


def shift_p(arrays: Arrays, x: np.ndarray, groups: np.ndarray) -> float:
    """The chance that patients of the training source would have a mean as far away as these.

    The squared distance between the means is referred to a scaled chi-square with the training
    rows' effective degrees of freedom (Satterthwaite 1946).

    Parameters
    ----------
    arrays : dict of arrays
        From `fit_shift`.
    x : (rows, features) array
    groups : (rows,) int array
        Patients.

    Returns
    -------
    float
        NaN with fewer than FEWEST_PATIENTS, or with no feature left to compare.
    """
    patients = _by_patient(arrays, x, groups)
    if len(patients) < FEWEST_PATIENTS or not arrays["freedom"]:
        return np.nan
    # Diseased eyes differ more among themselves, and so may a sheet of them from its own mean.
    variance = max(float(arrays["variance"]), patients.var(axis=0, ddof=1).sum())
    expected = variance / len(patients) + arrays["variance"] / arrays["patients"]
    distance = ((patients.mean(axis=0) - arrays["mean"]) ** 2).sum()
    return float(chdtrc(arrays["freedom"], arrays["freedom"] * distance / expected))


def _clipped(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    return standardise(arrays, x).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


def _by_patient(arrays: Arrays, x: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each patient's mean features, without what the classes could explain."""
    z, directions = _clipped(arrays, x), arrays["class_directions"]
    _, patient, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), z.shape[1]))
    np.add.at(totals, patient, z - z @ directions.T @ directions)
    return totals / sizes[:, None]
