"""A B-scan with its boundaries and lesions drawn on it."""

import cv2
import numpy as np

from retinaflow.measure.oct.boundaries import BM, BOUNDARIES, ILM
from retinaflow.measure.oct.features import Inspection
from retinaflow.measure.oct.filters import runs

WIDTH, HEIGHT = 520, 320
OUTLINE, LAYERS = (255, 80, 60), [(90, 220, 160), (240, 228, 66), (130, 190, 255)]
LESIONS = {"drusen": (255, 150, 0), "spots": (255, 0, 255), "fluid": (0, 110, 255)}


def overlay(seen: Inspection) -> np.ndarray:
    """RGB, cut to the rows around the retina."""
    top = max(int(np.nanmin(seen.lines)) - 25, 0)
    rows = slice(top, max(int(np.nanmax(seen.lines)) + 30, top + 160))
    picture = np.dstack([np.clip(20 + 200 * seen.image[rows], 0, 255)] * 3)
    for name, colour in LESIONS.items():
        mask = seen.masks[name][rows]
        picture[mask] = 0.35 * picture[mask] + 0.65 * np.array(colour)
    scale = np.array([WIDTH, HEIGHT]) / picture.shape[1::-1]
    plain = cv2.resize(picture.astype(np.uint8), (WIDTH, HEIGHT))
    drawn = plain.copy()
    for k in range(len(BOUNDARIES)):
        points = np.column_stack([np.arange(seen.lines.shape[1]), seen.lines[k] - top])
        points = ((points + 0.5) * scale - 0.5) * 16
        parts = [points[part].astype(np.int32) for part in runs(np.isfinite(seen.lines[k]))]
        colour = OUTLINE if k in (ILM, BM) else LAYERS[k % len(LAYERS)]
        cv2.polylines(drawn, parts, False, colour, 1, cv2.LINE_AA, shift=4)
    return cv2.addWeighted(drawn, 0.65, plain, 0.35, 0)
