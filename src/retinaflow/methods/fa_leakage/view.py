"""A sequence for `review`: its frames, its tracing, and the outline that the last run found."""

from pathlib import Path

import numpy as np

from retinaflow.framework.pictures import correction_of, picture_name
from retinaflow.framework.view import Picture, Tools, View
from retinaflow.io.tables import read_csv
from retinaflow.methods.fa_leakage.extractors import PixelCourses
from retinaflow.methods.fa_leakage.measuring import measure_sequence, traced_frame
from retinaflow.study.samples import Sample

SHOWN = ("frames", "registered", "least_agreement")


def annotated(
    sample: Sample, pictures: dict[str, Picture], settings: PixelCourses, last_run: Path | None
) -> View:
    measurement = measure_sequence(sample, settings)
    values = {name: measurement.values[name] for name in SHOWN}
    reference = f"{measurement.values['reference_s']:g}"
    traced = traced_frame(sample) or reference
    for scan, ok in zip(sample.scans, measurement.tables["registration"]["ok"], strict=True):
        picture = pictures[picture_name(scan)]
        picture.title += "" if ok else ", not registered"
        if ok and traced_frame(sample) in (None, picture.name):  # a sequence has one tracing
            picture.tools = Tools(paint=["lesion"], outline=["lesion"])
        if picture.name == reference and len(corners := _outline(sample.id, last_run)):
            picture.lines["outline_of_last_run"] = correction_of(scan).points_to_corrected(corners)
    for (frame, _), mask in measurement.masks.items():
        pictures[frame].masks["lesion"] = mask
        values = {"traced_px": float(mask.sum()), **values}
    return View([*pictures.values()], values, measurement.flags, list(pictures).index(traced))


def _outline(sample: str, last_run: Path | None) -> np.ndarray:
    """Each part closed, and NaN between the parts."""
    parts = [np.empty((0, 2))]
    if last_run and (file := last_run / "outlines.csv").exists():
        table = read_csv(file)
        for _, part in table[table["sample"] == sample].groupby("part"):
            corners = part[["x", "y"]].to_numpy(float)
            parts += [corners, corners[:1], np.full((1, 2), np.nan)]
    return np.vstack(parts)
