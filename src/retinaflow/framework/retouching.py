"""A sample's drawings from `review`, laid on its pictures as they were put right."""

from collections.abc import Iterator, Sequence

import numpy as np

from retinaflow.framework.pictures import correction_of, picture_name
from retinaflow.measure.drawing import (
    brush_stroke,
    curve_through,
    enclosed,
    mask_from_runs,
    move_boundary,
)
from retinaflow.study.edits import BoundaryEdit, BrushStroke, Drawing, Fovea, Outline, StartingMask
from retinaflow.study.samples import Sample

RETINA = "retina"  # to erase it in a B-scan says that those columns hold none


def is_drawn(sample: Sample, picture: str, name: str) -> bool:
    return any((each.picture, each.name) == (picture, name) for each in sample.drawings)


def starting_mask(
    sample: Sample, picture: str, name: str, shape: tuple[int, ...]
) -> np.ndarray | None:
    """The model's outline that was corrected, if one was, over the input's picture of `shape`."""
    for each in sample.drawings:
        if isinstance(each, StartingMask) and (each.picture, each.name) == (picture, name):
            return mask_from_runs(each.runs, shape)
    return None


def retouched(mask: np.ndarray, sample: Sample, picture: str, name: str) -> np.ndarray:
    """The mask of one structure in one picture, after all that was painted, erased or outlined."""
    for each, points in _placed(sample, picture, name):
        if isinstance(each, Outline):
            mask = enclosed(points, mask.shape)
        elif isinstance(each, BrushStroke):
            covered = _brushed(each, points, sample, mask.shape)
            mask = mask | covered if each.kind == "paint" else mask & ~covered
    return mask


def drawn_outline(sample: Sample, picture: str, name: str) -> np.ndarray | None:
    outlines = [at for each, at in _placed(sample, picture, name) if isinstance(each, Outline)]
    return outlines[-1] if outlines else None


def drawn_fovea(sample: Sample) -> tuple[str, np.ndarray] | None:
    """The picture in which it was last placed, and its x and y there."""
    places = [(each.picture, at[-1]) for each, at in _placed(sample) if isinstance(each, Fovea)]
    return places[-1] if places else None


def drawn_boundaries(
    given: np.ndarray | None, sample: Sample, names: Sequence[str], shape: tuple[int, ...]
) -> np.ndarray | None:
    """The boundaries (B-scan, name, column) that a file has `given`, and those drawn over them."""
    count, height, width = shape
    for each, points in _placed(sample):
        if not (isinstance(each, BoundaryEdit) or each.name == RETINA):
            continue
        if given is None:
            given = np.full((count, len(names), width), np.nan, np.float32)
        lines = given[int(each.picture)]
        if isinstance(each, BrushStroke):
            columns = _brushed(each, points, sample, (height, width)).any(axis=0)
            restored = np.where(np.isinf(lines), np.nan, lines)
            lines[:, columns] = np.inf if each.kind == "erase" else restored[:, columns]
        else:
            curve = curve_through(points, width).clip(0, height - 1)
            move_boundary(lines, names.index(each.name), curve)
    return given


def _brushed(
    stroke: BrushStroke, points: np.ndarray, sample: Sample, shape: tuple[int, ...]
) -> np.ndarray:
    turned = correction_of(sample.scans[0]).on_its_side
    return brush_stroke(points, stroke.radius[::-1] if turned else stroke.radius, shape)


def _placed(
    sample: Sample, picture: str | None = None, name: str | None = None
) -> Iterator[tuple[Drawing, np.ndarray]]:
    """They are kept in the input's pixels, so that a new crop leaves them where they were drawn."""
    for each in (each for each in sample.drawings if not isinstance(each, StartingMask)):
        if picture in (None, each.picture) and name in (None, each.name):
            scan = {picture_name(s): s for s in sample.scans}.get(each.picture, sample.scans[0])
            yield each, correction_of(scan).points_to_corrected(np.array(each.points))
