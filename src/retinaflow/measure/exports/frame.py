"""Where the scan lies in a picture, within margins, frames and captions, and beside a panel."""

from typing import NamedTuple

import numpy as np

from retinaflow.measure.exports.choices import Box, Kind
from retinaflow.measure.exports.overlays import HAIRLINE
from retinaflow.measure.exports.panels import find_panel
from retinaflow.measure.exports.strips import SIDES, SMALLEST, find_strips
from retinaflow.measure.exports.surround import find_hidden_margin

# What was cut off, if it was no strip
UNMARKED = {"bscan": "panel", "octa": "panel", "angiogram": "margin", "fundus": "margin"}


class Frame(NamedTuple):
    box: Box
    parts: frozenset[str]  # what was cut off: "margin", "caption" or "panel"


def find_frame(grey: np.ndarray, kind: Kind) -> Frame:
    """The scan in (H, W) of uint8. Strips and panels are taken off, from the outside in."""
    box, parts = Box(0, 0, grey.shape[1], grey.shape[0]), set[str]()
    while True:
        part = box.of(grey)
        strips = find_strips(part, kind)
        is_complete = not parts or (kind == "octa" and len(part) == part.shape[1])
        if is_complete and len(strips) < len(SIDES):
            strips = {side: strip for side, strip in strips.items() if strip.width > HAIRLINE}
        widths = {side: strip.width for side, strip in strips.items()} or find_panel(part, kind)
        # A black strip may end at the field's straight cut, and leave the margin on other sides.
        if kind in ("angiogram", "fundus") and all(each.plain_black for each in strips.values()):
            widths = find_hidden_margin(part) or widths
        left, top, right, bottom = (widths.get(side, 0) for side in SIDES)
        inner = Box(box.left + left, box.top + top, box.right - right, box.bottom - bottom)
        if inner == box or min(inner.shape) < SMALLEST:
            return Frame(box, frozenset(parts))
        names = {"caption" if strip.written_on else "margin" for strip in strips.values()}
        box, parts = inner, parts | (names or {UNMARKED[kind]})
