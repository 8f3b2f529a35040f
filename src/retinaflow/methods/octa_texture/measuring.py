"""One histogram for each layer of a sample."""

from typing import Any

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.texture import Brief, Descriptor, Lbp
from retinaflow.study.samples import Sample


def descriptor_of(settings: dict[str, Any]) -> Descriptor:
    return Brief(**settings) if "pairs" in settings else Lbp(**settings)


def measure(sample: Sample, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """A table for each layer, whose one cell, `counts`, is the histogram."""
    descriptor, tables = descriptor_of(settings), {}
    for scan in sample.scans:
        image = read_grey(scan.path)
        if min(image.shape) < descriptor.side:
            what = f"is smaller than a descriptor's window of {descriptor.side} px"
            raise InputError(Problem(scan.path, what, "Give the full-size image"))
        tables[f"features/{scan.layer}"] = pd.DataFrame({"counts": [descriptor.histogram(image)]})
    return tables
