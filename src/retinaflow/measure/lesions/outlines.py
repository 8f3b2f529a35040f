"""From a map of log odds to an outline, and how well an outline agrees with a tracing."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import logit

from retinaflow.measure.lesions.planes import Planes, resized

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
SMALLEST = (1, 4, 8, 16, 32, 64, 128, 256)  # cells of the working grid
USUAL_THRESHOLD = 0.6  # over a half, since lesions are more common in training than in a scan
UNTELLING_DICE, NEGLIGIBLE_DICE = 0.01, 0.002
DOUBTED_ODDS = (
    3.0  # a cell whose odds are within this factor of the threshold's could go either way
)
SLIGHT = 1e-3  # a share of the picture that hardly matters


class Rule(NamedTuple):
    """A lesion is a connected part over `threshold`, a probability, of `smallest` cells or more."""

    threshold: float
    smallest: int


RULES = tuple(Rule(threshold, smallest) for threshold in THRESHOLDS for smallest in SMALLEST)


class Agreement(NamedTuple):
    """An outline against a tracing, in counts that can be summed over pictures."""

    found_px: int
    traced_px: int
    shared_px: int
    traced_lesions: int
    lesions_found: int  # traced ones that the outline touches
    false_lesions: int  # outlined ones that touch no traced one


def outline(odds: np.ndarray, rule: Rule, planes: Planes, shape: tuple[int, ...]) -> np.ndarray:
    """Draw the lesions on a picture's own pixels.

    Parameters
    ----------
    odds : (rows, columns) ndarray of float32
        Log odds on the working grid. They are interpolated, so the outline is finer than the grid.
    rule : Rule
    planes : Planes
        Whose grid that is.
    shape : (int, int)
        Of the picture.

    Returns
    -------
    (H, W) ndarray of bool
    """
    over = resized(odds, planes.box.shape) > logit(rule.threshold)
    count, parts = _parts(over)
    large = np.bincount(parts, minlength=count) >= rule.smallest * over.size / odds.size
    mask = np.zeros(shape, bool)
    planes.box.of(mask)[over] = large[parts]
    return mask


def try_rules(odds: np.ndarray, traced: np.ndarray) -> np.ndarray:
    """Count what each of `RULES` would outline.

    Parameters
    ----------
    odds : (rows, columns) ndarray
        Log odds on the working grid.
    traced : (rows, columns) ndarray of bool

    Returns
    -------
    (rules, 2) ndarray
        The cells that are outlined, and those of them that are traced.
    """
    counts = []
    for threshold in THRESHOLDS:
        count, parts = _parts(over := odds > logit(threshold))
        sizes, shared = (np.bincount(parts, weights, count) for weights in (None, traced[over]))
        counts += [(sizes @ (sizes >= least), shared @ (sizes >= least)) for least in SMALLEST]
    return np.array(counts, float)


def best_rule(dice: np.ndarray) -> Rule:
    """Choose from the Dice of each of `RULES`.

    Dice is flat around its best threshold, so that a few patients cannot place it: of those that
    are as good, the nearest to the usual one is taken. It hardly feels a speck either, but a
    healthy scan with one is no longer clear: the smallest lesion is as large as costs nothing.
    """
    table = dice.reshape(len(THRESHOLDS), len(SMALLEST))
    as_good = np.flatnonzero(table.max(axis=1) >= table.max() - UNTELLING_DICE)
    best = min(as_good, key=lambda number: abs(THRESHOLDS[number] - USUAL_THRESHOLD))
    affordable = np.flatnonzero(table[best] >= table[best].max() - NEGLIGIBLE_DICE)
    return Rule(THRESHOLDS[best], SMALLEST[affordable[-1]])


def uncertainty(odds: np.ndarray, threshold: float) -> float:
    """From 0 to 1: of the cells that may be lesion, the share that could go either way."""
    margin = odds - logit(threshold)
    possible, sure = (np.sum(margin > side * np.log(DOUBTED_ODDS)) for side in (-1, 1))
    return float((possible - sure) / (possible + SLIGHT * odds.size))


def count_lesions(mask: np.ndarray) -> int:
    """The parts of a mask (H, W). Pixels that meet at a corner are connected."""
    return _parts(mask)[0] - 1


def agreement(found: np.ndarray, traced: np.ndarray) -> Agreement:
    """Compare two masks (H, W) of bool, by pixels and by lesions."""
    (outlines, of_found), (lesions, of_traced) = _parts(found), _parts(traced)
    true, touched = np.unique(of_found[traced[found]]), np.unique(of_traced[found[traced]])
    shared = int(traced[found].sum())
    return Agreement(
        len(of_found), len(of_traced), shared, lesions - 1, len(touched), outlines - 1 - len(true)
    )


def _parts(mask: np.ndarray) -> tuple[int, np.ndarray]:
    """One more than the number of parts, and the part of each marked pixel, from 1."""
    count, labels = cv2.connectedComponents(np.ascontiguousarray(mask).view(np.uint8))
    return count, np.asarray(labels, np.int32)[mask]
