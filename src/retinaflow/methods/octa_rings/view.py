"""An eye for `review`: each layer's vessels, dropout, zone and rings, and what is left out."""

import cv2
import numpy as np

from retinaflow.framework.pictures import correction_of
from retinaflow.framework.view import Picture, Tools, View
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.methods.octa_rings.measuring import trace_and_measure
from retinaflow.study.samples import Sample


def annotated(sample: Sample, pictures: dict[str, Picture], rings: RingFeatures) -> View:
    measurement, layers = trace_and_measure(sample, rings)
    *centre, scale = measurement.arrays["placement"]
    edges = scale * np.array(next(iter(rings.layouts.values())))
    first, place = correction_of(sample.scans[0]), [measurement.values[f"fovea_{a}"] for a in "xy"]
    fovea = (first.points_to_corrected(np.array(place)) + 0.5) / first.corrected_shape[1]
    for scan in sample.scans:
        picture, layer = pictures[scan.layer], layers[scan.layer]
        height, width = correction_of(scan).corrected_shape
        picture.tools = Tools(outline=["zone"] if layer.slab == "plexus" else [], fovea=["fovea"])
        for name, mask in layer.masks().items():
            picture.masks[name] = cv2.resize(mask.view(np.uint8) * 255, (width, height)) > 127
        if (outline := measurement.arrays.get(f"zone/{scan.layer}")) is not None:
            picture.lines["zone"] = np.vstack([outline, outline[:1]]) * width - 0.5
        picture.fovea = fovea * width - 0.5
        x, y = np.array(centre) * width - 0.5
        picture.circles["rings"] = np.array([(x, y, edge * width) for edge in edges[1:]])
    return View(
        [*pictures.values()],
        measurement.values,
        measurement.flags,
        measured={rings.name: measurement},
    )
