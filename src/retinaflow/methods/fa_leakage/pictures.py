"""Frames, severity maps and outlines, as pictures for the report."""

from collections.abc import Sequence

import cv2
import matplotlib as mpl
import numpy as np

from retinaflow.measure.fa.follow_up import Visit
from retinaflow.measure.fa.leakage import unit_range
from retinaflow.measure.fa.orientation import structure
from retinaflow.measure.fa.registration import register
from retinaflow.methods.fa_leakage.model import Measured
from retinaflow.report.outlines import OUTLINE, close_up

LATER, UNSEEN = (60, 230, 120), (30, 30, 60)
SEVERITY_KEY = "Severity runs from black (0) through purple to yellow (1)."
GAMMA = 0.7


def grey(image: np.ndarray) -> np.ndarray:
    """An image in 0–1 as RGB, with its shadows lifted so that the vessels of dim frames show."""
    levels = (255 * np.fmax(image, 0) ** GAMMA).astype(np.uint8)
    picture = cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB)
    picture.reshape(-1, 3)[np.flatnonzero(np.isnan(image))] = UNSEEN
    return picture


def coloured(severity: np.ndarray) -> np.ndarray:
    colours = mpl.colormaps["inferno"].with_extremes(bad=f"#{bytes(UNSEEN).hex()}")
    return colours(severity.astype(float), bytes=True)[..., :3]


def late_frame(frames: np.ndarray) -> np.ndarray:
    return grey(unit_range(frames[-2:][0]))


def paired_close_ups(
    visits: tuple[Measured, Measured],
    severities: Sequence[np.ndarray],
    lesions: Sequence[np.ndarray],
) -> list[np.ndarray]:
    """A late frame of two visits, and then their severity maps, all on the first one's pixels."""
    before, after = visits
    pose = register(*(structure(np.nan_to_num(visit.reference)) for visit in visits))
    maps = np.stack([after.frames[-2:][0], lesions[1]])
    later = Visit(maps, after.times, severities[1]).seen_from(pose.transform, lesions[0].shape)
    regions = {OUTLINE: lesions[0], LATER: later.frames[1] > 0.5}
    pictures = [late_frame(before.frames), late_frame(later.frames[:1])]
    pictures += [coloured(severities[0]), coloured(later.severity)]
    return [close_up(picture, regions) for picture in pictures]
