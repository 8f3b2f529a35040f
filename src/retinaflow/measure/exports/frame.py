"""Where the scan lies in a picture, within margins, frames and captions, and beside a panel."""

from typing import NamedTuple

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import LAYERED, Appearance, quantile, thumbnail
from retinaflow.measure.exports.choices import Box, Kind
from retinaflow.measure.exports.overlays import HAIRLINE

SMALLEST = 48  # pixels each way that a scan has at least
DARK = 24  # a strip of this level or less looks like a scan's own background
FAR = 40  # levels from a strip's own, beyond which a pixel differs no more
RIPPLE = 9  # levels by which compression makes a blank line uneven, on average
WIDEST_BAR = 25
BLOCK = 16  # pixels that JPEG compresses together
INK = 110  # levels from a strip's own at which a pixel is writing
PADDING = 0.02  # of a B-scan's width: the most that aligning B-scans adds on both sides at once
SEAM_STEP = 12  # levels between a panel and the scan, along most of their seam
SIDES = ("left", "top", "right", "bottom")


class Strip(NamedTuple):
    """A band of one level along a side of a picture, with or without writing."""

    width: int
    level: int
    written_on: bool

    @property
    def plain_black(self) -> bool:
        return self.level <= DARK and not self.written_on


class Frame(NamedTuple):
    box: Box
    parts: frozenset[str]  # what was cut off: "margin", "caption" or "panel"


def find_frame(grey: np.ndarray, kind: Kind) -> Frame:
    """The scan in (H, W) of uint8. Strips and panels are taken off, from the outside in."""
    box, parts = Box(0, 0, grey.shape[1], grey.shape[0]), set[str]()
    while True:
        part = box.of(grey)
        strips = _strips(part, kind)
        is_complete = not parts or (kind == "octa" and len(part) == part.shape[1])
        if is_complete and len(strips) < len(SIDES):
            strips = {side: strip for side, strip in strips.items() if strip.width > HAIRLINE}
        widths = {side: strip.width for side, strip in strips.items()} or _panel(part, kind)
        left, top, right, bottom = (widths.get(side, 0) for side in SIDES)
        inner = Box(box.left + left, box.top + top, box.right - right, box.bottom - bottom)
        if inner == box or min(inner.shape) < SMALLEST:
            return Frame(box, frozenset(parts))
        names = {"caption" if strip.written_on else "margin" for strip in strips.values()}
        box, parts = inner, parts | (names or {"panel"})


def _strips(grey: np.ndarray, kind: Kind) -> dict[str, Strip]:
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
    return Strip(width, level, int(np.count_nonzero(writing)) >= 30)


def _panel(grey: np.ndarray, kind: Kind) -> dict[str, int]:
    """The side on which another picture stands beside the scan, and its width."""
    if kind == "bscan":
        return _beside_bscan(grey)
    return _beside_octa(grey) if kind == "octa" else {}


def _beside_bscan(grey: np.ndarray) -> dict[str, int]:
    height, width = grey.shape
    for x in _seams(grey):
        left, right = _trimmed(grey[:, :x]), _trimmed(grey[:, x:])
        panel, scan = sorted((left, right), key=lambda side: side.layering + side.crossing / 4)
        shows_nothing = panel.coarse.std() < SEAM_STEP / 4  # as after a blink, which is of the scan
        is_other = not shows_nothing and (panel.kind() != "bscan" or panel.crossing < 1)
        if scan.layering > LAYERED and is_other:
            return {"left": x} if scan is right else {"right": width - x}
    # A flat retina has long edges of its own in this direction, so a panel must be plain to see.
    for y in _seams(cv2.transpose(grey[:, ::4])):
        above, below = _trimmed(grey[:y]), _trimmed(grey[y:])
        panel, scan = sorted((above, below), key=lambda side: abs(side.layering))
        is_lit = quantile(panel.coarse, 0.2) > 2 * DARK and panel.spread > SEAM_STEP
        if (
            min(y, height - y) > height / 5
            and is_lit
            and not panel.may_be_bscan
            and scan.kind() == "bscan"
        ):
            return {"top": y} if scan is below else {"bottom": height - y}
    if width > 1.7 * height:  # a round field on black leaves no seam, but its panel is square
        for side, square in (("left", grey[:, :height]), ("right", grey[:, -height:])):
            corners = square[:: height - 1, :: height - 1]
            if corners.max() <= DARK and _is_disc(thumbnail(square[::4, ::4], 16, 16)):
                return {side: height}
    return {}


def _trimmed(grey: np.ndarray) -> Appearance:
    """Of one of two pictures, without what pads it to the other's size."""
    strips = _strips(grey, "octa")
    left, top, right, bottom = (strips[side].width if side in strips else 0 for side in SIDES)
    inner = grey[top : len(grey) - bottom, left : grey.shape[1] - right]
    return Appearance(inner if min(inner.shape) >= SMALLEST // 2 else grey)


def _is_disc(small: np.ndarray) -> bool:
    radius = np.hypot(*(np.indices(small.shape) - 7.5))
    return quantile(small[radius < 7], 0.1) > 2 * small[radius > 9].max() + SEAM_STEP


def _seams(grey: np.ndarray) -> list[int]:
    """Columns at which the level steps at once, from top to bottom, and stays. Clearest first."""
    height, width = grey.shape
    if width < 2 * SMALLEST or height < 16:
        return []
    rows = grey[:: max(height // 128, 1)]
    bands = cv2.resize(rows[: len(rows) // 16 * 16], (width, 16), interpolation=cv2.INTER_AREA)
    jumps = cv2.absdiff(bands[:, 1:], bands[:, :-1])
    heights = jumps.sum(axis=0)
    is_abrupt = heights > 1.5 * np.maximum(np.roll(heights, 3), np.roll(heights, -3))
    counts = np.count_nonzero(jumps > SEAM_STEP / 2, axis=0) * is_abrupt
    seams, reach = [], SMALLEST // 2
    for x in np.flatnonzero(counts[reach:-reach] >= 9) + reach + 1:
        # A drawn line makes two jumps, and no step.
        before = np.median(bands[:, x - reach : x], axis=1)
        step, jump = np.abs(np.median(bands[:, x : x + reach], axis=1) - before), jumps[:, x - 1]
        steps = (step > SEAM_STEP) & (jump > 0.4 * step) & (jump < 3 * step)
        # Along a slope the retina steps too, but the background above and below it does not.
        if np.count_nonzero(steps) >= 9 and (steps[:2].all() or steps[-2:].all()):
            seams.append(int(x))
    return sorted(seams, key=lambda x: -int(heights[x - 1]))


def _beside_octa(grey: np.ndarray) -> dict[str, int]:
    """An OCTA picture is square, and may be exported with a B-scan or a photograph beside it."""
    short, long = sorted(grey.shape)
    if long < 1.25 * short:
        return {}
    lines, (first, last) = (grey, SIDES[1::2]) if len(grey) == long else (grey.T, SIDES[::2])
    for side, scan, rest in (
        (last, lines[:short], lines[short:]),
        (first, lines[-short:], lines[:-short]),
    ):
        if Appearance(scan).kind() == "octa" and Appearance(rest).kind() in ("bscan", "angiogram"):
            return {side: long - short}
    return {}
