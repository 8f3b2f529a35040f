"""What the reports of all methods that outline lesions share."""

from collections.abc import Mapping

import cv2
import numpy as np
import pandas as pd

from retinaflow.report.blocks import Table, joined_intervals
from retinaflow.report.images import square_around

Colour = tuple[int, int, int]

OUTLINE, TRACING = (255, 140, 0), (0, 170, 255)
CLOSE_UP_PX = 512
SURROUND = 0.08  # of the field's width, on each side of a lesion in its close-up


def close_up(picture: np.ndarray, regions: Mapping[Colour, np.ndarray]) -> np.ndarray:
    """The square around the regions, or else the whole picture, with each outlined."""
    marked = np.any(list(regions.values()), axis=0)
    window = square_around(marked, round(SURROUND * picture.shape[1]))
    parts = {colour: region[window] for colour, region in regions.items()}
    return outlined(picture[window], parts, CLOSE_UP_PX, 2)


def outlined(
    picture: np.ndarray, regions: Mapping[Colour, np.ndarray], width: int, line_px: int = 1
) -> np.ndarray:
    """An RGB picture at that width, with a line of its colour around each region."""
    size = width, round(width * picture.shape[0] / picture.shape[1])
    interpolation = cv2.INTER_CUBIC if width >= picture.shape[1] else cv2.INTER_AREA
    drawn = cv2.resize(picture, size, interpolation=interpolation)
    for colour, region in regions.items():
        inside = cv2.resize(region.astype(np.float32), size) > 0.5
        lines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(drawn, lines, -1, colour, line_px, cv2.LINE_AA)
    return drawn


def metrics_table(metrics: pd.DataFrame, caption: str) -> Table:
    """Each metric with its interval, in a column for each protocol."""
    metrics = joined_intervals(metrics)
    table = metrics.pivot(index="metric", columns="protocol", values="value")
    return Table("metrics", caption, table.loc[metrics["metric"].unique()].reset_index())
