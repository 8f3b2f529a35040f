"""Outlines and tracings on the pictures as they were saved, for the report."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.volumes import open_volume
from retinaflow.io.cubes import read_cube
from retinaflow.io.levels import for_screen
from retinaflow.measure.drawing import mask_from_runs
from retinaflow.methods.lesion_finder.extractors import RECIPE
from retinaflow.methods.lesion_finder.stored import Stored
from retinaflow.report.images import square_around
from retinaflow.report.outlines import TRACING, outlined
from retinaflow.report.results import StudyResults, TaskResults

SIDE_PX = 1024
OUTLINE = (124, 255, 0)  # as in `review`; orange would be lost on a fundus
SURROUND = 0.05  # of a photograph's width, around its lesions


def overlays(
    results: StudyResults, task: TaskResults, chosen: pd.DataFrame
) -> Iterator[np.ndarray]:
    """One for each row of `chosen`, which has `sample` and `picture`."""
    keys = chosen[["sample", "picture"]]
    runs = pd.concat(part.merge(keys) for part in task.analyses.parts("masks"))
    for sample, name in keys.to_numpy():
        [scan], stored = results.samples[sample].scans, Stored(results.details[RECIPE], sample)
        pixels = open_volume(scan).pictures[int(name)] if name else read_cube(scan.path).picture
        own = runs[(runs["sample"] == sample) & (runs["picture"] == name)]
        regions = {}
        if traced := next((each for each in stored.traced if each.name == name), None):
            regions[TRACING] = stored.contents.correction.mask_to_input(stored.tracing(traced))
        regions[OUTLINE] = mask_from_runs(own[["x", "top", "bottom"]].to_numpy(), pixels.shape)
        shown = np.ascontiguousarray(for_screen(pixels))
        shown = cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB) if shown.ndim == 2 else shown
        if not name:  # a photograph's lesions are small
            marked = np.any(list(regions.values()), axis=0)
            window = square_around(marked, round(SURROUND * shown.shape[1]))
            shown, regions = shown[window], {key: each[window] for key, each in regions.items()}
        yield outlined(shown, regions, SIDE_PX * shown.shape[1] // max(shown.shape))
