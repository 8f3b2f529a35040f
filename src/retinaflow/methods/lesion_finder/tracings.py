"""What a person traced in a sample: its masks in the sheet, and what was painted in `review`."""

from typing import NamedTuple

import numpy as np

from retinaflow.framework.pictures import correction_of
from retinaflow.framework.retouching import is_drawn, retouched, starting_mask
from retinaflow.io.cubes import Cube
from retinaflow.io.mask_stacks import read_volume_masks
from retinaflow.io.masks import read_labels
from retinaflow.io.oct.volume import Volume
from retinaflow.methods.lesion_finder.extractors import LESION
from retinaflow.study.samples import Sample, Scan

# A corrected outline shares a model's errors, so it trains but is never scored.
NO_TRACING, DRAWN, CORRECTED = "", "drawn", "corrected"


class Tracing(NamedTuple):
    mask: np.ndarray  # (H, W) of bool, over the corrected picture
    origin: str


def sheet_masks(scan: Scan, saved: Volume | Cube) -> dict[str, np.ndarray]:
    """By the picture's name, in the input's pixels."""
    if not (path := scan.values.get("mask")):
        return {}
    if isinstance(saved, Cube):
        return {"": read_labels(path, scan.path, [saved.pixels.shape[:2]], saved.orientation) > 0}
    masks = read_volume_masks(path, scan.path, saved.bscans.shape)
    return {str(number): mask for number, mask in masks.items()}


def tracing_of(
    sample: Sample, picture: str, given: np.ndarray | None, shape: tuple[int, ...]
) -> Tracing | None:
    """`given` is the sheet's mask for a picture of that name and `shape`, as it was saved."""
    if given is None and not is_drawn(sample, picture, LESION):
        return None
    mask, origin = np.zeros(shape[:2], bool) if given is None else given, DRAWN
    if given is None and (start := starting_mask(sample, picture, LESION, shape)) is not None:
        mask, origin = start, CORRECTED
    mask = correction_of(sample.scans[0]).mask_to_corrected(mask)
    return Tracing(retouched(mask, sample, picture, LESION), origin)
