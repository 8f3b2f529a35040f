"""The retina's outline in one B-scan on the working grid: its surface and its pigment epithelium.

Sizes are in rows of `ROW_UM` and columns of `COLUMN_UM`.
"""

import cv2
import numpy as np

from retinaflow.measure.oct.filters import blur, rise, shift_columns, smooth, window_mean
from retinaflow.measure.oct.paths import refine, shortest_path

ROW_UM = 3.9
COLUMN_UM = 24.0
THINNEST = 24  # rows from the surface to the middle of the RPE, in an atrophic fovea


def blank_margins(bscan: np.ndarray) -> np.ndarray:
    """Where an export filled the frame with white: saturated areas that touch its edge."""
    white = (bscan >= 0.96 * bscan.max()).astype(np.uint8)
    edge = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]])
    if edge.sum() < 30:
        return np.zeros(bscan.shape, bool)
    count, parts = cv2.connectedComponents(white)
    contact = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    is_margin = np.bincount(contact, minlength=count) >= 30
    is_margin[0] = False
    return cv2.dilate(is_margin.astype(np.uint8)[parts], np.ones((5, 5), np.uint8)) > 0


def working_image(bscan: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The B-scan at `shape`, with the background near 0 and the brightest layers near 1."""
    image: np.ndarray = bscan.astype(np.float32)
    margins = blank_margins(bscan)
    image[margins] = 0
    image = cv2.resize(image, (shape[1], len(image)), interpolation=cv2.INTER_AREA)
    shrink = shape[0] < len(image)
    image = cv2.resize(
        image, shape[::-1], interpolation=cv2.INTER_AREA if shrink else cv2.INTER_LINEAR
    )
    soft = blur(image, 1.5, 1.5)[::2, ::2]
    if not soft.max() > 0:
        return np.zeros(shape, np.float32)
    bright = np.percentile(soft.max(axis=0), 75)
    background = np.percentile(soft[soft > 0.004 * bright], 20)
    image[image <= 0] = background
    return (image - np.float32(background)) / np.float32(max(bright - background, 1e-6))


def find_outline(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the ILM, and roughly of the middle of the RPE."""
    soft = np.maximum(blur(image, 1.0, 1.2), 0)
    band = window_mean(soft, -2, 2)
    tissue = np.minimum(soft, 0.45)
    surface = rise(tissue, 4) + rise(tissue, 14)

    # The RPE is a bright band under the dark nuclear layer, with a surface well above it.
    surface_above = np.zeros_like(soft)
    surface_above[THINNEST:] = np.maximum.accumulate(surface)[:-THINNEST]
    rpe_score = (
        1.6 * band - 0.8 * window_mean(soft, -28, -14) - 0.5 * window_mean(soft, 5, 12)
    ) + 1.5 * surface_above
    # It is also the last such band: the ellipsoid zone may be as bright, and far above it.
    ridge = np.maximum(band - np.maximum(window_mean(soft, -9, -5), window_mean(soft, 5, 9)), 0)
    deeper = cv2.dilate(blur(ridge, 0, 4), np.ones((30, 1), np.uint8), anchor=(0, 0))
    rpe_score[:-7] -= 1.5 * np.maximum(deeper[7:] - 0.1, 0)
    rpe = shortest_path(-rpe_score, 0.02, reach=6)
    course = smooth(rpe, 12)
    rpe = smooth(shortest_path(-rpe_score, 0.03, course, reach=5), 1)

    # Tissue left above the ILM is paid for, so a detached hyaloid wins only if it is thick.
    inner = np.percentile(shift_columns(soft, rpe - 70, 45), 65)
    level = float(np.clip(inner, 0.25, 0.45))
    above = np.cumsum(np.clip(soft - level, 0, 0.15), axis=0)
    tissue = np.minimum(soft, 1.7 * level)
    surface = rise(tissue, 3) + rise(tissue, 10) + 0.5 * rise(tissue, 20)
    ilm = shortest_path(0.2 * above - surface, 0.008, course, bottom=rpe - THINNEST, reach=8)
    return refine(image, smooth(ilm, 1), +1, 4, 0.02), rpe
