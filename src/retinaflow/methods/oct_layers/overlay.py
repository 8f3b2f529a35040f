"""A B-scan with its boundaries and lesions drawn on it."""

import cv2
import numpy as np

from retinaflow.framework.overlay import COLOURS, OTHER_COLOURS
from retinaflow.measure.oct.boundaries import BOUNDARIES
from retinaflow.measure.oct.filters import percentile, runs
from retinaflow.measure.oct.quality import TRUSTED

WIDTH, HEIGHT = 832, 512
MARGIN_UM, LEAST_DEPTH_UM = 110, 620
RGB = {name: tuple(bytes.fromhex(code[1:])) for name, code in COLOURS.items()}
LAYERS = [tuple(bytes.fromhex(code[1:])) for code in OTHER_COLOURS[:3]]
KEY = (
    "ILM and BM are red, drusen orange, detachments of the RPE yellow, intraretinal fluid blue, "
    "subretinal fluid turquoise and hyper-reflective spots magenta. A dotted boundary is a guess."
)
DOT_SPACING, DOT_LENGTH = 8, 3  # pixels of the overlay
SUBPIXEL_BITS = 4


def overlay(
    bscan: np.ndarray,
    lines: np.ndarray,
    confidence: np.ndarray,
    masks: dict[str, np.ndarray],
    axial_um: float,
) -> np.ndarray:
    """RGB, cut to the rows around the retina. All inputs are in the B-scan's own pixels."""
    rows = slice(0, len(bscan))
    if np.isfinite(lines).any():
        top = max(int(np.nanmin(lines) - MARGIN_UM / axial_um), 0)
        bottom = max(np.nanmax(lines) + MARGIN_UM / axial_um, top + LEAST_DEPTH_UM / axial_um)
        rows = slice(top, int(bottom))
    low, high = (percentile(bscan[rows][::4, ::4], percent) for percent in (1, 99.8))
    grey = cv2.resize(bscan[rows].astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    grey = cv2.convertScaleAbs(np.maximum(grey - low, 0), alpha=255 / max(high - low, 1e-6))
    plain = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    for name, mask in masks.items():
        inside = np.nonzero(cv2.resize(mask[rows].astype(np.uint8), (WIDTH, HEIGHT)))
        plain[inside] = (plain[inside] + np.array(RGB[name])) // 2

    drawn = plain.copy()
    scale = np.array([WIDTH, HEIGHT]) / bscan[rows].shape[::-1]
    columns = np.arange(lines.shape[1])
    dots = columns * scale[0] % DOT_SPACING < max(scale[0], DOT_LENGTH)
    for boundary, name in enumerate(BOUNDARIES):
        points = np.column_stack([columns, lines[boundary] - rows.start])
        points = ((points + 0.5) * scale - 0.5) * 2**SUBPIXEL_BITS
        shown = np.isfinite(lines[boundary]) & ((confidence[boundary] >= TRUSTED) | dots)
        doubled = points.repeat(2, axis=0)  # or a dot of one column would not be drawn
        parts = [doubled[2 * part.start : 2 * part.stop].astype(np.int32) for part in runs(shown)]
        colour = RGB.get(name, LAYERS[boundary % len(LAYERS)])
        cv2.polylines(drawn, parts, False, colour, 1, cv2.LINE_AA, shift=SUBPIXEL_BITS)
    return cv2.addWeighted(drawn, 0.85, plain, 0.15, 0)
