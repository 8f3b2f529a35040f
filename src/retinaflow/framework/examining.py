"""Deciding how a sample's pictures are put right. It is done once, before anything is measured."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from retinaflow.errors import InputError, Problem
from retinaflow.framework.modality import Modality
from retinaflow.framework.pictures import correction_of
from retinaflow.io.bundle import Bundle
from retinaflow.measure.exports.choices import Box, Kind, Overrides
from retinaflow.measure.exports.correction import NO_CORRECTION, Correction
from retinaflow.measure.exports.examine import examine
from retinaflow.study.overrides import overrides_of
from retinaflow.study.quality import Preview
from retinaflow.study.samples import Sample, Scan

Stored = Mapping[str, Sequence[tuple[str, str]]]  # by sample: each scan's layer and correction


def put_right(sample: Sample, modality: Modality) -> Sample:
    """The sample, with a correction on each scan. Raises InputError if one cannot be read."""
    return examined(sample, modality)[0]


def stored_corrections(checks: Bundle, inspections: Iterable[str]) -> Stored:
    """Those of the inspections of these names."""
    return {k: v for name in inspections if name in checks for k, v in checks[name].items()}


def as_inspected(sample: Sample, stored: Stored, modality: Modality) -> Sample:
    """As `put_right`, but only a sample that the inspection could not read is examined again."""
    if sample.id not in stored:
        return put_right(sample, modality)
    layers = {scan.layer for scan in sample.scans}
    own = (Correction.from_json(text) for layer, text in stored[sample.id] if layer in layers)
    scans = (replace(s, correction=c) for s, c in zip(sample.scans, own, strict=True))
    return replace(sample, scans=tuple(scans))


def corrected_picture(scan: Scan, modality: Modality) -> np.ndarray:
    """One scan to look at, as it is measured."""
    if scan.correction is None:
        sample, [preview] = examined(Sample("", (scan,)), modality)
        return preview.corrected(correction_of(sample.scans[0]))
    return modality.preview(scan).corrected(scan.correction)


def examined(sample: Sample, modality: Modality) -> tuple[Sample, list[Preview]]:
    """As `put_right`, with the scans as they were decoded."""
    previews, problems = [], list[Problem]()
    for scan in sample.scans:
        try:
            previews.append(modality.preview(scan))
            _check_box(scan, previews[-1])
        except InputError as error:
            problems += error.at(scan.origin)
    if problems:
        raise InputError(*problems)
    overrides = [overrides_of(scan) for scan in sample.scans]
    if modality.kind and modality.scans_are_frames:
        corrections = _of_frames(previews, modality.kind, overrides)
    else:
        corrections = [
            examine(pictures, modality.kind, own)
            if modality.kind and len(pictures := preview.to_examine())
            else NO_CORRECTION
            for preview, own in zip(previews, overrides, strict=True)
        ]
    scans = (replace(s, correction=c) for s, c in zip(sample.scans, corrections, strict=True))
    return replace(sample, scans=tuple(scans)), previews


def _check_box(scan: Scan, preview: Preview) -> None:
    box, (height, width) = overrides_of(scan).box, preview.picture.shape[:2]
    if isinstance(box, Box) and (box.right > width or box.bottom > height):
        what = f"is {width}×{height} px, and picture_box reaches beyond that"
        raise InputError(Problem(scan.path, what, "Give left, top, right and bottom within it"))


def _of_frames(
    frames: Sequence[Preview], kind: Kind, overrides: Sequence[Overrides]
) -> list[Correction]:
    """Frames that were saved alike are put right alike."""
    groups = defaultdict(list)
    for number, (frame, own) in enumerate(zip(frames, overrides, strict=True)):
        groups[frame.picture.shape, frame.picture.dtype, own].append(number)
    corrections: dict[int, Correction] = {}
    for (*_, own), numbers in groups.items():
        correction = examine([frames[number].to_examine()[0] for number in numbers], kind, own)
        if correction.left_out and 2 * len(numbers) < len(frames):
            correction = NO_CORRECTION  # registration drops a stray frame, and keeps the rest
        corrections |= {n: correction.of_picture(place) for place, n in enumerate(numbers)}
    return [corrections[number] for number in range(len(frames))]
