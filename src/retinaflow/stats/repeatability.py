"""How well repeated scans of one visit agree."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri, fdtri, ndtri

# Two scans differ by less than so many within-visit SDs 95% of the time (Bland and Altman, 1996).
REPEATABILITY_SDS = ndtri(0.975) * np.sqrt(2)


class Repeatability(NamedTuple):
    """Each is (measurements,). The counts are of the visits with two or more values."""

    samples: np.ndarray
    visits: np.ndarray
    patients: np.ndarray
    icc: np.ndarray
    icc_low: np.ndarray
    icc_high: np.ndarray
    within_sd: np.ndarray
    repeatability: np.ndarray
    repeatability_low: np.ndarray
    repeatability_high: np.ndarray


def repeatability(y: np.ndarray, visit: np.ndarray, patient: np.ndarray) -> Repeatability:
    """ICC(1,1) and the coefficient of repeatability, from a one-way analysis of variance.

    Parameters
    ----------
    y : (scans, measurements)
        NaN where a value is empty.
    visit : (scans,) of int
        Numbers each visit of each eye, from 0.
    patient : (visits,) of int
        Whose each visit is.

    Returns
    -------
    Repeatability
        With 95% intervals: Shrout and Fleiss's (1979) for the ICC, and the χ² interval for the
        coefficient, which is in the unit of `y`. A patient's eyes and visits are alike, so the
        variance between them has the patients less one as its degrees of freedom. All is NaN
        with fewer than two patients, or where no scan differs from its repeats.
    """
    of_visit, of_patient = _sums_by(visit), _sums_by(patient)
    counts = of_visit @ ~np.isnan(y)
    counts[counts < 2] = 0
    known = ~np.isnan(y) & (counts[visit] > 0)
    y = np.where(known, y, 0)
    scans, visits = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    patients = np.count_nonzero(of_patient @ counts, axis=0)

    with np.errstate(divide="ignore", invalid="ignore"):
        means, overall = (of_visit @ y) / counts.clip(min=1), y.sum(axis=0) / scans
        between = np.sum(counts * (means - overall) ** 2, axis=0) / (visits - 1)
        degrees = scans - visits
        within = np.sum(known * (y - means[visit]) ** 2, axis=0) / degrees
        rounding = np.finfo(float).eps * np.max(y**2, axis=0, initial=0)
        within[(patients < 2) | (within <= rounding)] = np.nan
        # The number of scans a visit, where visits differ in it.
        repeats = (scans - np.sum(counts**2, axis=0) / scans) / (visits - 1)
        ratios = [between / within / fdtri(patients - 1, degrees, q) for q in (0.975, 0.025)]
        icc, low, high = ((f - 1) / (f + repeats - 1) for f in (between / within, *ratios))
        sds = [np.sqrt(within * degrees / chdtri(degrees, q)) for q in (0.025, 0.975)]
    sd = np.sqrt(within)
    limits = (REPEATABILITY_SDS * each for each in (sd, *sds))
    return Repeatability(scans.astype(int), visits, patients, icc, low, high, sd, *limits)


def _sums_by(group: np.ndarray) -> csr_array:
    """The matrix that sums the rows of each group."""
    return csr_array((np.ones(len(group)), (group, np.arange(len(group)))))
