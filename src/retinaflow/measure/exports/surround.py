"""A margin of the same shade as the surround of a round field, so that no edge shows it."""

import cv2
import numpy as np

from retinaflow.measure.exports.strips import SIDES

RIPPLE = 4  # levels by which compression makes a margin uneven
WIDEST_GAP = 0.04  # of the shorter side: a camera's field comes nearer to some edge of its picture
ROUND = 0.7  # the least share of its box that a field fills
NOISY = 0.5  # the least share of a line of surround that noise moves off the margin's level
CHORD = 0.25  # of a side of the field's box: the least that a straight cut runs along


def find_hidden_margin(grey: np.ndarray) -> dict[str, int]:
    """Its width on each side of (H, W) of uint8, or nothing if there is no sign of one."""
    level = float(grey[0, 0])
    spreads = [np.ptp(line) for line in _outermost(grey)]
    if min(spreads) == 0:
        # The camera's own surround has noise, and a margin has none.
        gaps, scan = _extent(grey != level)
        if scan.size and any(gaps) and min(line.mean() for line in _outermost(scan)) > NOISY:
            return dict(zip(SIDES, gaps, strict=True))
    if max(spreads) > RIPPLE:
        return {}
    gaps, field = _extent(cv2.absdiff(cv2.medianBlur(grey, 5), np.array([level])) > RIPPLE)
    if not field.size or min(gaps) < WIDEST_GAP * min(grey.shape) or field.mean() < ROUND:
        return {}
    # Where the field is cut straight, the picture ended. Elsewhere the margin is taken as even.
    return {
        side: gap if line.mean() > CHORD else min(gaps)
        for side, gap, line in zip(SIDES, gaps, _outermost(field), strict=True)
    }


def _outermost(picture: np.ndarray) -> list[np.ndarray]:
    return [picture[:, 0], picture[0], picture[:, -1], picture[-1]]


def _extent(mask: np.ndarray) -> tuple[list[int], np.ndarray]:
    """How far a mask stays from each side, and what lies within."""
    x, y, across, down = cv2.boundingRect(mask.view(np.uint8))
    gaps = [x, y, mask.shape[1] - x - across, len(mask) - y - down]
    return gaps, mask[y : y + down, x : x + across]
