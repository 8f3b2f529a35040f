"""A small U-Net that gives each pixel of a B-scan its chance of being each tissue.

`scripts/fit_oct_network.py` fits it, on generated scans alone.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from retinaflow.measure.oct.filters import blur

WEIGHTS = Path(__file__).with_name("tissues.onnx")
ROWS_PER_CELL = 2  # the network answers for pairs of rows
BLOCK = (32, 16)  # its input is a whole number of blocks of so many rows and columns
TISSUE_GREY = 0.45  # rows in which nothing is this bright hold no retina, and are skipped
ROWS_ABOVE, ROWS_BELOW = 32, 16  # kept beyond those: the roof of a cyst may be dim

# OpenCV's network keeps its input between calls, so each thread borrows one for itself.
_idle_networks: list[cv2.dnn.Net] = []


class TissueMap(NamedTuple):
    """What the network sees in the rows of a working image that may hold the retina.

    Attributes
    ----------
    top : int
        The first of those rows. A cell is `ROWS_PER_CELL` rows high.
    tissue : (tissues, cells, columns) ndarray of float32
        The chance of each `Tissue`.
    fluid : (cells, columns) ndarray of float32
        The chance of intraretinal fluid.
    """

    top: int
    tissue: np.ndarray
    fluid: np.ndarray


def label_tissues(image: np.ndarray, mirrored: bool = True) -> TissueMap:
    """Run the network on a B-scan.

    Parameters
    ----------
    image : (rows, columns) ndarray of float32
        The B-scan, from `working_image`.
    mirrored : bool
        Whether to average with the result for the mirror image. That takes twice as long, treats
        left and right eyes alike, and lowers the chances where the two results differ.

    Returns
    -------
    TissueMap
        The chances.
    """
    top, strip = _retinal_rows(image)
    width = image.shape[1]
    spare = -width % BLOCK[1]
    left = spare // 2
    strip = np.pad(strip, ((0, -len(strip) % BLOCK[0]), (left, spare - left)), "edge")
    chances = _chances(strip)
    if mirrored:
        chances += _chances(strip[:, ::-1])[..., ::-1]
        chances /= 2
    chances = chances[..., left : left + width]
    return TissueMap(top, chances[:-1], chances[-1])


def _retinal_rows(image: np.ndarray) -> tuple[int, np.ndarray]:
    """The first row, and the rows, of the whole blocks that hold anything bright."""
    bright = np.flatnonzero(blur(image, 1.5, 3).max(axis=1) > TISSUE_GREY)
    first, last = bright[[0, -1]] if len(bright) else (0, 0)
    top = max(first - ROWS_ABOVE, 0) // BLOCK[0] * BLOCK[0]
    bottom = last + ROWS_BELOW
    return int(top), image[top : bottom + -bottom % BLOCK[0]]


def _chances(strip: np.ndarray) -> np.ndarray:
    try:
        network = _idle_networks.pop()
    except IndexError:
        network = cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS, np.uint8))
    network.setInput(np.ascontiguousarray(strip)[None, None])
    scores = network.forward()[0]
    _idle_networks.append(network)
    tissue = scores[:-1]  # a softmax in place, which takes a third of the time of scipy's
    tissue -= tissue.max(axis=0)
    np.exp(tissue, out=tissue)
    tissue /= tissue.sum(axis=0)
    expit(scores[-1], out=scores[-1])
    return scores
