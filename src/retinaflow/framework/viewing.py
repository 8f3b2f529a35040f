"""A sample's pictures as they were saved, with what its method finds in them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retinaflow.framework.examining import examined
from retinaflow.framework.extractor import Finding
from retinaflow.framework.method import Method
from retinaflow.framework.pictures import correction_of
from retinaflow.framework.view import Picture, View
from retinaflow.measure.exports.correction import Correction
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Sample


def view_of(method: Method[Any], sample: Sample, last_run: Path | None) -> View:
    """Measured afresh, with positions in the input's pixels."""
    return view_of_examined(method, *examined(sample, method.modality), last_run)


def view_of_examined(
    method: Method[Any], sample: Sample, previews: list[Preview], last_run: Path | None
) -> View:
    pictures, corrections, decisions = {}, {}, []
    for scan, preview in zip(sample.scans, previews, strict=True):
        saved = preview.to_examine()
        for number, pixels in enumerate(saved if len(saved) else [preview.picture]):
            name, title = method.modality.picture_name(scan, number)
            pictures[name] = Picture(name, title, pixels, bool(method.modality.kind and len(saved)))
            corrections[name] = correction_of(scan)
        decisions += [Finding(*decision) for decision in correction_of(scan).findings]
    view = View([*pictures.values()])
    if not sample.left_out:
        view = method.annotated(sample, pictures, last_run)
    placed = [_on_input(picture, corrections[picture.name]) for picture in view.pictures]
    return replace(view, pictures=placed, flags=[*dict.fromkeys([*decisions, *view.flags])])


def _on_input(picture: Picture, correction: Correction) -> Picture:
    if not correction.moves_pixels:
        return picture

    def placed(marks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {
            name: np.column_stack([correction.points_to_input(rows[:, :2]), rows[:, 2:]])
            for name, rows in marks.items()
        }

    return replace(
        picture,
        aspect=1 / picture.aspect if correction.on_its_side else picture.aspect,
        box=correction.box,
        lines=placed(picture.lines),
        guesses=placed(picture.guesses),
        circles=placed(picture.circles),
        masks={name: correction.mask_to_input(mask) for name, mask in picture.masks.items()},
        fovea=None if picture.fovea is None else correction.points_to_input(picture.fovea),
    )
