"""Regions, outlined on their picture."""

import cv2
import numpy as np
import pandas as pd

from retinaflow.measure.fundus.healthy import resized
from retinaflow.measure.fundus.regions import Regions
from retinaflow.report.images import square_around

INKS = {"lesion": (255, 255, 255), "healthy": (0, 230, 255), "left out": (255, 0, 255)}
KEY = "Lesions in white, healthy regions in cyan, and those left out in magenta."
WHOLE_PX = (768, 1280)  # the longer side; a small picture is enlarged, so that outlines stay fine
CLOSE_UP_PX = 384
SURROUND = 0.04  # of the picture's width, on each side of a region in its close-up


def outlined(pixels: np.ndarray, regions: Regions, table: pd.DataFrame) -> np.ndarray:
    """The whole picture as RGB, with all its regions. `table` has their rows of regions.csv."""
    inks = table["label"].where(table["left_out"] == "", "left out")
    masks = [
        (ink, regions.select((inks == ink).to_numpy()).mask(pixels.shape)) for ink in inks.unique()
    ]
    return _drawn(pixels, masks, int(np.clip(max(pixels.shape[:2]), *WHOLE_PX)))


def close_up(pixels: np.ndarray, regions: Regions, table: pd.DataFrame, region: str) -> np.ndarray:
    """The square around the region of that name."""
    chosen = (table["region"] == region).to_numpy()
    mask = regions.select(chosen).mask(pixels.shape)
    window = square_around(mask, round(SURROUND * mask.shape[1]))
    return _drawn(pixels[window], [(table["label"][chosen].item(), mask[window])], CLOSE_UP_PX)


def _drawn(pixels: np.ndarray, masks: list[tuple[str, np.ndarray]], longer_px: int) -> np.ndarray:
    scale = longer_px / max(pixels.shape[:2])
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    sized = np.dstack([resized(band, size) for band in bands])
    sized = 255 * np.clip(sized / (np.percentile(sized, 99.9) or 1), 0, 1)
    canvas = np.broadcast_to(sized, (*size[::-1], 3)).astype(np.uint8, order="C")
    for ink, mask in masks:
        inside = resized(mask, size) > 0
        canvas[cv2.dilate(inside.view(np.uint8), np.ones((5, 5), np.uint8)) > inside] = INKS[ink]
    return canvas
