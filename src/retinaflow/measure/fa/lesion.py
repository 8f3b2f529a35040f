"""From a severity map to the outline of a lesion, and how well it matches a tracing."""

import math

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import random_walker

from retinaflow.measure.fa.leakage import region_curve, unit_range

LESION, BACKGROUND, OUTSIDE = 1, 2, -1
REACH = 0.08  # of the width: further from every lesion seed, a severity under 0.5 is background


def outline(
    severity: np.ndarray,
    frames: np.ndarray,
    *,
    lesion_seed: float = 0.9,
    background_seed: float = 0.1,
    min_seed_px: float = 40,
    beta: float = 90,
) -> np.ndarray:
    """Delineate the lesion by a random walker, seeded by high and low severities.

    Parameters
    ----------
    severity : array (H, W)
        From 0 to 1. Pixels of NaN are walls.
    frames : array (T, H, W)
        Registered. The walk is on the one where the two kinds of seed differ most.
    lesion_seed, background_seed : float
        The severities over and under which a pixel is a seed.
    min_seed_px : float
        Lesion seeds in specks of fewer pixels are noise.
    beta : float
        How firmly an edge stops the walk.

    Returns
    -------
    lesion : bool array (H, W)
        Empty if there is no lesion seed.

    References
    ----------
    Grady, "Random walks for image segmentation", IEEE TPAMI 28:1768 (2006).
    """
    specks, _ = ndimage.label(severity > lesion_seed)
    seeds = (specks > 0) & (np.bincount(specks.ravel())[specks] >= min_seed_px)
    if not seeds.any():
        return seeds
    # Where few pixels are surely background, the walk would otherwise span the whole field.
    distance = cv2.distanceTransform((~seeds).astype(np.uint8), cv2.DIST_L2, 5)
    near = distance <= REACH * seeds.shape[1]
    background = severity < np.where(near, background_seed, 0.5)
    image = _clearest_frame(frames, seeds, background, near)
    labels = np.select([seeds, background, np.isnan(severity)], [LESION, BACKGROUND, OUTSIDE], 0)

    # A walk ends at the first seed, so each patch that background encloses is a problem apart.
    patches, _ = ndimage.label((labels == 0) | seeds)
    boxes = ndimage.find_objects(patches)
    lesion = np.zeros_like(seeds)
    for number in np.unique(patches[seeds]):
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[number - 1])
        patch = patches[box] == number
        local = np.where(ndimage.binary_dilation(patch), labels[box], OUTSIDE)
        if (local == BACKGROUND).any() and (local == 0).any():
            lesion[box] |= _walk(image[box], local, beta) == LESION
        else:  # nothing to walk, or no background for a walk to reach
            lesion[box] |= patch & (severity[box] > (lesion_seed + background_seed) / 2)
    return lesion


def seed_level(lesion: np.ndarray, look_alikes: np.ndarray, ceiling: float) -> float:
    """The severity that makes a lesion seed, from the severities of two kinds of training pixel.

    A fixed 0.9 asks the rounds to be almost unanimous, and one frame with a weak flash can then
    hide a whole lesion. Where training shows a gap below the typical lesion pixel, the level moves
    a quarter of the way down it. Where it shows none, the `ceiling` stays.

    Parameters
    ----------
    lesion, look_alikes : arrays (N,) and (M,)
        Severities from 0 to 1. NaN is ignored.
    ceiling : float
        The highest level.
    """
    lesion, look_alikes = (values[np.isfinite(values)] for values in (lesion, look_alikes))
    if not (len(lesion) and len(look_alikes)):
        return ceiling
    typical, highest_look_alike = np.median(lesion), np.percentile(look_alikes, 99)
    if typical <= highest_look_alike:
        return ceiling
    return float(np.clip(typical - (typical - highest_look_alike) / 4, 0.5, ceiling))


def _clearest_frame(
    frames: np.ndarray, seeds: np.ndarray, background: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """The frame where the seeds differ most, scaled so that its steepest step `near` them is 1."""
    around = frames[:, ::4, ::4][:, background[::4, ::4]].astype(np.float32)
    level = np.nansum(around, axis=1) / np.isfinite(around).sum(axis=1).clip(1)
    contrast = np.nan_to_num(np.abs(region_curve(frames, seeds) - level))
    image = unit_range(frames[contrast.argmax()].astype(np.float64))
    steps = [np.abs(np.diff(np.where(near, image, np.nan), axis=axis)) for axis in (0, 1)]
    steepest = max(np.nan_to_num(step).max() for step in steps)
    return np.nan_to_num(image / (steepest or 1))


def _walk(image: np.ndarray, labels: np.ndarray, beta: float) -> np.ndarray:
    # scikit-image divides beta by ten standard deviations of whatever crop it is given.
    spread = image.std()
    if spread == 0:
        image, spread, beta = labels.astype(float), labels.std(), 0
    return random_walker(image, labels, beta=10 * beta * spread, mode="bf")


def overlap_scores(tp: int, fp: int, fn: int) -> dict[str, float]:
    """Over- and under-segmentation, the paper's accuracy and Dice, from counts of pixels.

    A share of nothing is NaN. Accuracy and Dice are then 1 if outline and tracing are both empty,
    and 0 if just one is.
    """
    over = fp / (tp + fp) if tp + fp else np.nan
    under = fn / (tp + fn) if tp + fn else np.nan
    if tp:
        accuracy, dice = 1 - math.sqrt((over**2 + under**2) / 2), 2 * tp / (2 * tp + fp + fn)
    else:
        accuracy = dice = float(fp + fn == 0)
    return {"over": over, "under": under, "accuracy": accuracy, "dice": dice}


def compare(found: np.ndarray, traced: np.ndarray) -> dict[str, float]:
    """The `overlap_scores` of an outline against a tracing, both (H, W) masks."""
    tp = int((found & traced).sum())
    return overlap_scores(tp, int(found.sum()) - tp, int(traced.sum()) - tp)
