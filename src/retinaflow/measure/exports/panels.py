"""Another picture beside a scan or set into it, such as an infrared view or a photograph."""

import cv2
import numpy as np

from retinaflow.measure.exports.appearance import LAYERED, Appearance, quantile
from retinaflow.measure.exports.choices import Box, Kind
from retinaflow.measure.exports.strips import DARK, SIDES, SMALLEST, find_strips

SEAM_STEP = 12  # levels between a panel and the scan, along most of their seam
CELL = 8  # pixels of a line that are averaged, to calm its speckle
BREAK = 1.8  # times the change between nearby lines, where one picture ends and another begins
SOLID = 0.65  # of its box, which a round field fills
PLAIN = 0.4  # of an OCTA picture's speckle, which what stands beside it falls short of


def find_panel(grey: np.ndarray, kind: Kind) -> dict[str, int]:
    """The side on which another picture stands beside the scan, and its width."""
    if kind == "bscan":
        return (
            _above_or_below(grey)
            or _by_shape(grey, SIDES[1::2])
            or _left_or_right(grey)
            or _by_shape(cv2.transpose(grey), SIDES[::2])
        )
    return _beside_octa(grey) if kind == "octa" else {}


def find_insets(bscan: np.ndarray) -> np.ndarray:
    """(H, W) of bool: the small pictures that are set into the corners of a B-scan."""
    insets = np.zeros(bscan.shape, bool)
    for down, across in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        corner = bscan[::down, ::across][: len(bscan) // 2, : bscan.shape[1] // 2]
        if far := _far_corner(corner[::2, ::2].astype(np.int16)):
            insets[::down, ::across][: 2 * far[0] + 4, : 2 * far[1] + 4] = True
    return insets


def _far_corner(corner: np.ndarray) -> tuple[int, int] | None:
    """Where two edges meet that run from the top and from the left, and are brighter within."""
    least = SMALLEST // 3
    if (
        min(corner.shape) <= least
        or (right := _steps_down(corner))[:least].mean(axis=0).max() < 0.5
    ):
        return None
    bottom = _steps_down(corner.T).T
    # Each step counts for one, and each place without a step for three against.
    edges = np.minimum((4 * right - 3).cumsum(axis=0), (4 * bottom - 3).cumsum(axis=1))
    y, x = np.unravel_index(np.argmax(edges + right + bottom), edges.shape)
    return (int(y), int(x)) if edges[y, x] >= least * 0.75 and min(y, x) >= least else None


def _steps_down(levels: np.ndarray) -> np.ndarray:
    """Where the next pixel to the right is darker. A line has such an edge too, but is thin."""
    steps = np.zeros(levels.shape, bool)
    steps[:, 4:-1] = np.minimum(levels[:, 4:-1], levels[:, :-5]) - levels[:, 5:] > SEAM_STEP
    return steps


def _above_or_below(grey: np.ndarray) -> dict[str, int]:
    """A flat retina has long edges of its own in this direction, so a panel must be plain."""
    height = len(grey)
    for y in _seams(cv2.transpose(grey[:, ::4])):
        above, below = _trimmed(grey[:y]), _trimmed(grey[y:])
        panel, scan = sorted((above, below), key=lambda side: abs(side.crossing))
        is_lit = quantile(panel.coarse, 0.2) > 2 * DARK and panel.spread > SEAM_STEP
        is_other = is_lit and (panel.crossing < 1 or not panel.may_be_bscan)
        if min(y, height - y) > height / 5 and is_other and _holds_retina(scan):
            return {"top": y} if scan is below else {"bottom": height - y}
    return {}


def _left_or_right(grey: np.ndarray) -> dict[str, int]:
    for x in _seams(grey):
        left, right = _trimmed(grey[:, :x]), _trimmed(grey[:, x:])
        panel, scan = sorted((left, right), key=lambda side: side.layering + side.crossing / 4)
        shows_nothing = panel.coarse.std() < SEAM_STEP / 4  # as after a blink, which is of the scan
        is_other = not shows_nothing and (panel.kind() != "bscan" or panel.crossing < 1)
        if scan.layering > LAYERED and is_other:
            return {"left": x} if scan is right else {"right": grey.shape[1] - x}
    return {}


def _holds_retina(look: Appearance) -> bool:
    """A steep retina is hardly layered, but every column still crosses it."""
    is_crossed = look.crossing > 1 and not look.is_empty
    return look.layering > LAYERED or is_crossed or look.kind() == "bscan"


def _by_shape(lines: np.ndarray, sides: tuple[str, ...]) -> dict[str, int]:
    """A dim, small or round panel has no plain seam, but is a solid patch without layers.

    `lines` are the picture's rows or its columns, and `sides` name the first and the last.
    """
    count, length = lines.shape
    if count < 4 * SMALLEST or length < 2 * SMALLEST:
        return {}
    cells = cv2.blur(lines, (CELL, 1))[:, CELL // 2 :: CELL]
    jumps = cv2.absdiff(cells[1:], cells[:-1]).mean(axis=1) + 1
    abruptness = jumps / np.sqrt(np.roll(jumps, 2) * np.roll(jumps, -2))
    across = np.abs(np.roll(cells, -5, axis=0).astype(np.int16) - np.roll(cells, 4, axis=0))
    abruptness[across[:-1].mean(axis=1) < jumps / 2] = 0  # a drawn line, past which nothing is new
    breaks = [int(at) + 1 for at in np.argsort(-abruptness)[:3] if abruptness[at] > BREAK]
    is_across = "left" in sides
    for side, step in zip(sides, (1, -1), strict=True):
        lit = cells[::step] > DARK
        is_shown = np.count_nonzero(lit, axis=1) > 0
        gap = int(np.argmax(~is_shown & np.logical_or.accumulate(is_shown)))
        cuts = [gap, *(at if step > 0 else count - at for at in breaks)]
        if length < count and not lit[[0, length - CELL]][:, [0, -1]].any():
            cuts.append(length)  # a round field in a square may touch the scan
        for cut in sorted(cuts):
            if not (2 * SMALLEST <= cut <= count - 2 * SMALLEST and (patch := _patch(lit[:cut]))):
                continue
            end = np.flatnonzero(is_shown[:cut])[-1] + 1
            if is_across:  # a gap would count in the scan's width
                cut += int(np.flatnonzero(~is_shown[cut : cut + SMALLEST]).max(initial=0))
                cut += int(np.argmax(is_shown[cut:]))
            is_round = not lit[[0, end - 1]][:, [0, -1]].any()
            is_sliver = count - cut < length / (2 if is_across else 5)
            if is_sliver or (not is_round and _goes_on(cells[::step][:end], cells[::step][cut:])):
                continue
            parts = patch.of(lines[::step]), lines[::step][cut:]
            panel, rest = (Appearance(part.T if is_across else part) for part in parts)
            is_other = abs(panel.layering) < LAYERED and abs(panel.crossing) < 1
            is_other &= is_across or is_round or not _is_vitreous_of(panel, rest)
            if is_other and panel.kind() != "octa" and _holds_retina(rest):
                return {side: cut}
    return {}


def _is_vitreous_of(part: Appearance, rest: Appearance) -> bool:
    """A grey vitreous is a solid patch too. Without it, a scan has nothing that is as dark."""
    return quantile(rest.coarse, 0.05) > quantile(part.coarse, 0.5) + SEAM_STEP


def _goes_on(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the lines on both sides of a cut show the same thing, as a retina's columns do."""
    last, first = before[-2 * CELL :].mean(axis=0), after[: 2 * CELL].mean(axis=0)
    return bool(np.abs(last - first).mean() < 0.7 * min(last.std(), first.std()))


def _patch(lit: np.ndarray) -> Box | None:
    """The middle of the cells that are `lit`, if they are a solid patch, and it is about square."""
    x, y, across, down = cv2.boundingRect(lit.view(np.uint8))
    is_square = 2 * SMALLEST <= down < 1.6 * CELL * across < 1.6**2 * down
    is_solid = np.count_nonzero(lit) > SOLID * across * down
    if not (is_square and is_solid):
        return None
    left, top = CELL * across // 7, down // 7  # within a round field
    return Box(CELL * x + left, y + top, CELL * (x + across) - left, y + down - top)


def _trimmed(grey: np.ndarray) -> Appearance:
    """Of one of two pictures, without what pads it to the other's size."""
    strips = find_strips(grey, "octa")
    left, top, right, bottom = (strips[side].width if side in strips else 0 for side in SIDES)
    inner = grey[top : len(grey) - bottom, left : grey.shape[1] - right]
    return Appearance(inner if min(inner.shape) >= SMALLEST // 2 else grey)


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
        steps &= np.abs(bands[:, x + 4].astype(int) - bands[:, x - 5]) > 0.6 * step
        # Along a slope the retina steps too, but the background above and below it does not.
        if np.count_nonzero(steps) >= 9 and (steps[:2].all() or steps[-2:].all()):
            seams.append(int(x))
    return sorted(seams, key=lambda x: -int(heights[x - 1]))


def _beside_octa(grey: np.ndarray) -> dict[str, int]:
    """An OCTA picture is square, and may have a B-scan, a photograph or a legend beside it."""
    short, long = sorted(grey.shape)
    if long - short < SMALLEST // 2:
        return {}
    lines, (first, last) = (grey, SIDES[1::2]) if len(grey) == long else (grey.T, SIDES[::2])
    cuts = (last, lines[:short], lines[short:]), (first, lines[-short:], lines[:-short])
    for side, scan, rest in sorted(cuts, key=lambda cut: _roughness(cut[2])):
        is_plain = _roughness(rest) < PLAIN * _roughness(scan)
        is_other = long > 1.25 * short and Appearance(rest).kind() in ("bscan", "angiogram")
        if (is_plain or is_other) and Appearance(scan).kind() == "octa":
            return {side: long - short}
    return {}


def _roughness(grey: np.ndarray) -> float:
    """The usual difference between pixels that are two apart."""
    return quantile(np.abs(np.diff(grey[::2, ::2].astype(np.int16))), 0.5)
