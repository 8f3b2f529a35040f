"""ImageJ's selections, one in a `.roi` file or many in a `RoiSet.zip`, as a mask."""

from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi, roiread
from skimage import draw

from retinaflow.io.decoders.page import refusal, refusing

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
# ImageJ's coordinates run along pixels' edges. The excess settles a centre that lies on an outline.
_TO_CENTRE = np.array([0.5 + 1e-6, 0.5 + 1e-9])


def read_rois(path: str | Path, picture: str | Path, shape: tuple[int, ...]) -> np.ndarray:
    """(H, W) of labels, from 1 in the file's order. A later ROI covers an earlier one."""
    labels = np.zeros(shape, np.int32)
    with refusing(path):
        found = roiread(path)
        for label, roi in enumerate(found if isinstance(found, list) else [found], 1):
            if roi.roitype not in _AREAS:
                what = (
                    f"has a selection without an area: '{roi.name}', a {roi.roitype.name.lower()}"
                )
                raise refusal(path, what, "Delete it, or use Edit > Selection > Line to Area")
            if roi.top >= shape[0] or roi.left >= shape[1]:
                what = f"has the selection '{roi.name}' outside {picture}"
                raise refusal(path, what, "Draw the ROIs on that picture, at its own size")
            labels[_inside(roi, shape)] = label
    return labels


def _inside(roi: ImagejRoi, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The rows and columns of the pixels whose centres a selection holds."""
    if roi.roitype == ROI_TYPE.OVAL:
        row, column = (roi.top + roi.bottom - 1) / 2, (roi.left + roi.right - 1) / 2
        height, width = roi.bottom - roi.top, roi.right - roi.left
        return draw.ellipse(row, column, height / 2, width / 2, shape)
    pixels = np.empty(0, int)
    for outline in roi.coordinates(multi=True):  # an outline within another is a hole
        x, y = (outline - _TO_CENTRE).T
        pixels = np.setxor1d(pixels, np.ravel_multi_index(draw.polygon(y, x, shape), shape))
    return np.unravel_index(pixels, shape)
