"""A sample as `review` shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retinaflow.framework.extractor import Finding, Measurement


class Tools(NamedTuple):
    """What each tool may correct in a picture, by name. What can be painted can be erased."""

    boundary: Sequence[str] = ()
    paint: Sequence[str] = ()
    outline: Sequence[str] = ()
    fovea: Sequence[str] = ()


@dataclass
class Picture:
    """One B-scan, layer or frame, and what was found in it."""

    name: str  # as in masks/
    title: str
    pixels: np.ndarray  # (H, W) or (H, W, 3), as the file holds them
    can_crop: bool = False  # a cube or a plain picture is measured whole
    aspect: float = 1  # how many times higher than wide a pixel is drawn
    tools: Tools = Tools()  # noqa: RUF009 (it is a tuple)
    box: tuple[int, int, int, int] | None = None  # the scan, where the picture has a frame
    lines: dict[str, np.ndarray] = field(default_factory=dict)  # (N, 2), with NaN between parts
    guesses: dict[str, np.ndarray] = field(default_factory=dict)  # lines that are not measured
    masks: dict[str, np.ndarray] = field(default_factory=dict)
    predicted: Sequence[str] = ()  # masks that the next run may change: a correction keeps a copy
    circles: dict[str, np.ndarray] = field(default_factory=dict)  # (N, 3): x, y and radius
    fovea: np.ndarray | None = None


class ThicknessMap(NamedTuple):
    """A volume seen from the front, with superior at the top."""

    thickness: np.ndarray  # (rows, columns), in µm
    bscan: np.ndarray  # the B-scan that each cell lies in
    size_mm: np.ndarray  # width and height
    centre_mm: np.ndarray  # of the ETDRS grid, from the top left
    sectors: Mapping[str, float]  # by place on the map: centre, inner_top, outer_left and so on
    sides: tuple[str, str]  # left and right: nasal and temporal, if the eye is known


@dataclass
class View:
    pictures: Sequence[Picture]
    values: Mapping[str, float | str] = field(default_factory=dict)  # the most telling first
    flags: Sequence[Finding] = ()
    first: int = 0  # the picture to open at
    map: ThicknessMap | None = None
    # By recipe: all that was measured on the way, so that `retinaflow measure` need not again.
    measured: Mapping[str, Measurement] = field(default_factory=dict)
