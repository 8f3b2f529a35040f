"""Margins, frames and captions: the strips of one level along the sides of a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.choices import Kind

SMALLEST = 48  # pixels each way that a scan has at least
DARK = 24  # a strip of this level or less looks like a scan's own background
FAR = 40  # levels from a strip's own, beyond which a pixel differs no more
RIPPLE = 9  # levels by which compression makes a blank line uneven, on average
WIDEST_BAR = 25
BLOCK = 16  # pixels that JPEG compresses together
INK = 110  # levels from a strip's own at which a pixel is writing
PADDING = 0.02  # of a B-scan's width: the most that aligning B-scans adds on both sides at once
SIDES = ("left", "top", "right", "bottom")


class Strip(NamedTuple):
    """A band of one level along a side of a picture, with or without writing."""

    width: int
    level: int
    written_on: bool

    @property
    def plain_black(self) -> bool:
        return self.level <= DARK and not self.written_on


def find_strips(grey: np.ndarray, kind: Kind) -> dict[str, Strip]:
    views = grey.T, grey, grey.T[::-1], grey[::-1]
    found = {
        side: strip
        for side, lines in zip(SIDES, views, strict=True)
        if (strip := _strip(lines, kind))
    }
    if kind != "bscan" or len(found) == len(SIDES):
        return found
    # A device pads a B-scan with black, and a blink leaves one side black. Both are of its field.
    beside = [found[side].width for side in ("left", "right") if side in found]
    is_margin = len(beside) == 2 and min(beside) > PADDING * grey.shape[1]
    return {side: strip for side, strip in found.items() if is_margin or not strip.plain_black}


def _strip(lines: np.ndarray, kind: Kind) -> Strip | None:
    """The strip along the first of `lines`: it keeps to one level, and ends at a straight edge."""
    step = max(1, lines.shape[1] // 128)
    outermost = np.sort(lines[0, ::step])
    low, level, high = outermost[np.array([1, 2, 3]) * len(outermost) // 4].tolist()
    if high - low > (16 if kind == "octa" else 6):  # compression ripples more beside speckle
        return None
    reach = len(lines) * 3 // 4
    distance = cv2.absdiff(np.ascontiguousarray(lines[:reach, ::step]), np.array([float(level)]))
    profile = np.minimum(distance, FAR).mean(axis=1, dtype=np.float32)

    # The scan differs from the strip in line after line. Writing does so in a few only.
    run = max(12, len(lines) // 12)
    inside = cv2.erode(profile[:, None], np.ones((run, 1), np.uint8), anchor=(0, 0))[1:, 0]
    last, outside = profile[:-1], np.cumsum(profile[:-1]) / np.arange(1, reach)
    edges = (last < RIPPLE) & (inside > 2.5 * last + 1.5) & (inside > 1.8 * outside)
    edges[-run:] = False
    # Beyond the reach of compression, some line of a strip is quite blank. No column of a scan is.
    edges[BLOCK:] &= np.minimum.accumulate(last)[BLOCK:] < np.maximum(inside[BLOCK:] / 10, 2)
    # A rule or a colour bar differs all along, as a retina does, but is thinner.
    edges &= np.cumsum(last > 0.8 * FAR) < WIDEST_BAR
    if not edges.any():
        return None
    width = int(np.argmax(np.where(edges, inside - last, 0))) + 1
    if kind in ("angiogram", "fundus"):
        # A round field that the camera cuts off has a straight edge too, but is wider further in.
        extent = (distance > 8).mean(axis=1)
        if extent[width : width + 3].max() < 0.95 * extent.max():
            return None
    writing = cv2.absdiff(np.ascontiguousarray(lines[:width]), np.array([float(level)])) > INK
    writing &= ~writing.all(axis=0)  # a line that runs right through is drawn over the scan too
    return Strip(width, level, int(np.count_nonzero(writing)) >= 30)
