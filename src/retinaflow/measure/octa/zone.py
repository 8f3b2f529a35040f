"""The fovea of an en-face angiogram, and the avascular zone round it.

The zone's edge is the cheapest closed curve round the fovea. Each pixel inside it costs as much as
it looks perfused, less a half, and the curve pays for its length. So it crosses a break in the
innermost capillaries instead of leaking through, and passes over specks of noise. A
suppler curve then gives the edge its shape.

Sizes are in pixels of `PIXEL_MM`. Points are (x, y), with the first pixel's middle at (0, 0).
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from retinaflow.measure.octa.filters import (
    Filtered,
    amplitude,
    blur,
    disc,
    distance_to,
    filled,
    quantile,
    quarter,
    wide_blur,
)

FOVEA = 14.0  # the blur at which the fovea is the emptiest place
USUAL_RADIUS = 25.0  # where the rim is first taken to start
GAP = 4  # half the widest space between capillaries that counts as perfused
RAYS, REACH = 120, 140  # the edge is sought along this many rays, this long
STEEPEST = 6  # the most that it moves from one ray to the next
RIM = 20  # the width of the retina round the zone that sets the level of flow
RIM_BLUR = 12  # rays over which that level is averaged: 36°
FAINTEST_RIM = 0.5  # of the image's mean flow, lest dropout beside the zone pass for its rim
VESSEL_WEIGHT = 0.25  # of lying behind a vessel, against being bright, as a sign of perfusion
LENGTH_COST = 1.0  # of a pixel of the curve beyond a circle's length
ONTO_WALL = 0.5  # graders draw on the innermost capillary, and the curve stops at its flank

# The last curve follows bays and the tips of capillaries
BAY = 2.3  # half the width of the narrowest
BAY_LENGTH_COST, BAY_SMOOTHING = 0.4, 0.7
STRAYING_COST = 0.01  # for each pixel from the smooth curve

# What makes a curve an avascular zone
LEAST_AREA = 300  # 0.03 mm²: spaces between capillaries grow that large anywhere
LEAST_ENCLOSED = 0.75  # the share of its edge that must be seen, with flow beyond it
MOST_TEXTURE = 0.7  # the amplitude of the ridges inside it, as a share of its rim's
LEAST_STEP = 0.2  # the rise in perfusion, from 0 to 1, that makes an edge

TREMOR = 0.3
_FINE = 8  # samples along a pixel when an outline is filled
_ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Zone(NamedTuple):
    """The foveal avascular zone, in pixels. `outline` is (points, 2)."""

    outline: np.ndarray
    area: float
    perimeter: float
    centre: tuple[float, float]

    @property
    def circularity(self) -> float:
        """1 for a disc, and less for any other shape."""
        return 4 * np.pi * self.area / self.perimeter**2


def emptiest_point(filtered: Filtered, missing: np.ndarray) -> tuple[int, int]:
    """Where a dark patch without vessels is most clearly enclosed by vessels: near the fovea.

    Pixels that are true in `missing` (H, W) count as neither empty nor full.
    """
    image = filtered.flow
    flow = filled(_unit(image) + _unit(np.abs(filtered.ridges)), missing)
    # Against its surroundings and away from the edges, so that a dim side or corner does not win.
    fullness = wide_blur(flow, FOVEA) - wide_blur(flow, 4 * FOVEA) / 2
    down, across = (np.linspace(-1, 1, size) ** 4 for size in image.shape)
    y, x = np.unravel_index(np.argmin(fullness + down[:, None] + across), image.shape)
    return int(x), int(y)


def avascular_zone(
    filtered: Filtered, vessels: np.ndarray, fovea: tuple[int, int], missing: np.ndarray
) -> Zone | None:
    """Outline the avascular zone.

    Parameters
    ----------
    filtered : Filtered
    vessels : bool array (H, W)
        Those that are beyond doubt.
    fovea : (x, y)
        A pixel in the zone.
    missing : bool array (H, W)
        Pixels that speak neither for the zone nor against it.

    Returns
    -------
    Zone or None
        None if there is no empty patch there, or if too little of its edge is seen.
    """
    flow, finer = (cv2.morphologyEx(filtered.flow, cv2.MORPH_CLOSE, disc(r)) for r in (GAP, BAY))
    walled_off = ~_reachable(vessels, fovea)
    centre, radii = np.array(fovea, float), np.full(RAYS, USUAL_RADIUS)
    floor = quantile(_along_rays(flow, centre)[:, : int(FOVEA)], 0.25)
    # The first curve gives the centre, the floor and the rim with which the second is found.
    for last in (False, True):
        hidden, behind = _along_rays(missing, centre, 1) > 0.5, _along_rays(walled_off, centre)
        levels = _along_rays(flow, centre)
        perfusion = _perfusion(_brightness(levels, radii, floor, flow.mean()), behind, hidden)
        radii = _edge(perfusion, LENGTH_COST)
        outline = detailed = _outline(centre, radii)
        if last:
            brightness = _brightness(_along_rays(finer, centre), radii, floor, flow.mean())
            detailed = _outline(centre, _with_bays(_perfusion(brightness, behind, hidden), radii))
        inside = zone_mask(outline, flow.shape).view(np.uint8)
        if not inside.any():
            return None
        centre, floor = _open_middle(inside), quantile(flow[inside > 0], 0.5)
        radii = np.hypot(*(outline - centre).T)
    rim = cv2.dilate(inside, np.ones((2 * RIM + 1,) * 2, np.uint8)) > inside
    within, around = (amplitude(filtered.ridges[part & ~missing]) for part in (inside > 0, rim))
    empty = within < MOST_TEXTURE * around and inside[fovea[::-1]]
    enclosed = _enclosed(perfusion, hidden, radii) >= LEAST_ENCLOSED
    if cv2.contourArea(outline) < LEAST_AREA or not empty or not enclosed:
        return None
    area, perimeter = cv2.contourArea(detailed), cv2.arcLength(detailed, closed=True)
    return Zone(detailed, area, perimeter, (centre[0], centre[1]))


def zone_within(outline: np.ndarray, shape: tuple[int, ...]) -> Zone | None:
    """The zone inside a person's (points, 2) outline on an (H, W) image, if it holds a pixel."""
    # A hand's tremor would count as perimeter.
    outline = cv2.approxPolyDP(outline.astype(np.float32), TREMOR, closed=True)[:, 0]
    if len(outline) < 3 or not (inside := zone_mask(outline, shape)).any():
        return None
    area, perimeter = cv2.contourArea(outline), cv2.arcLength(outline, closed=True)
    x, y = _open_middle(inside.view(np.uint8))
    return Zone(outline, area, perimeter, (x, y))


def zone_mask(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The (H, W) mask of the pixels whose middles lie inside a (points, 2) outline."""
    # OpenCV fills the pixels that an edge touches too, so draw finely and ask which are half full.
    left, top, width, height = cv2.boundingRect(np.rint(outline).astype(np.int32))
    corners = np.rint((outline - (left, top) + 0.5) * _FINE - 0.5).astype(np.int32)
    drawn = cv2.fillPoly(np.zeros((height * _FINE, width * _FINE), np.uint8), [corners], (255,))
    box = cv2.resize(drawn, (width, height), interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, left], [0, 1, top]], float)
    return cv2.warpAffine(box, shift, shape[1::-1], flags=cv2.INTER_NEAREST) > 127


def _reachable(vessels: np.ndarray, fovea: tuple[int, int]) -> np.ndarray:
    """What a disc can reach from near the fovea without touching a vessel, islands included."""
    down, across = np.ogrid[: vessels.shape[0], : vessels.shape[1]]
    nearby = (across - fovea[0]) ** 2 <= FOVEA**2 - (down - fovea[1]) ** 2
    _, spaces = cv2.connectedComponents(1 - cv2.dilate(vessels.view(np.uint8), disc(GAP)))
    near = spaces[nearby & (spaces > 0)]
    reached = np.zeros(vessels.shape, np.uint8)
    if near.size:
        space = cv2.dilate((spaces == np.bincount(near).argmax()).view(np.uint8), disc(GAP))
        contours, _ = cv2.findContours(space, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.fillPoly(reached, contours, (1,))
    return reached.view(bool)


def _along_rays(image: np.ndarray, centre: np.ndarray, outside: float | None = None) -> np.ndarray:
    """(RAYS, REACH) samples. Past the image's edge they are `outside`, or else mirrored."""
    x, y = (centre[:, None, None] + _DIRECTIONS.T[..., None] * np.arange(REACH)).astype(np.float32)
    border = cv2.BORDER_REFLECT if outside is None else cv2.BORDER_CONSTANT
    return cv2.remap(
        image.astype(np.float32), x, y, cv2.INTER_LINEAR, None, border, (outside or 0,)
    )


def _brightness(levels: np.ndarray, radii: np.ndarray, floor: float, mean: float) -> np.ndarray:
    """From 0 at the zone's floor to 1 at its rim's level, which a shadow may lower on one side."""
    rim = np.minimum(radii.astype(int)[:, None] + np.arange(RIM), REACH - 1)
    level = np.take_along_axis(levels, rim, axis=1).mean(axis=1)
    level = _round_blur(level, RIM_BLUR)
    span = np.maximum(level - floor, max(FAINTEST_RIM * (mean - floor), 1e-12))
    return np.clip((levels - floor) / span[:, None], 0, 1)


def _perfusion(brightness: np.ndarray, behind: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Along the rays, from 0 in the zone to 1 outside it."""
    return np.where(hidden, 0.5, (1 - VESSEL_WEIGHT) * brightness + VESSEL_WEIGHT * behind)


def _edge(perfusion: np.ndarray, length_cost: float, smoothing: float = 1) -> np.ndarray:
    radii = _cheapest_loop(np.cumsum(perfusion - 0.5, axis=1, dtype=float), length_cost)
    return _round_blur(radii + 0.5 + ONTO_WALL, smoothing)


def _with_bays(perfusion: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A suppler curve near the given one, for the shape. That one tells the size better."""
    beyond = np.arange(REACH) - radii[:, None]
    detailed = _edge(perfusion + STRAYING_COST * beyond, BAY_LENGTH_COST, BAY_SMOOTHING)
    return detailed + (radii.mean() - detailed.mean())


def _outline(centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return (centre + radii[:, None] * _DIRECTIONS).astype(np.float32)


def _round_blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Of a value on each ray."""
    return blur(np.tile(values, 3)[None], sigma)[0, RAYS:-RAYS]


@njit(cache=True)
def _cheapest_loop(costs: np.ndarray, length_cost: float) -> np.ndarray:
    """The radius on each ray, by dynamic programming over `costs` (ray, radius).

    It goes round twice and keeps the middle lap, whose ends meet because neither is free.
    """
    rays, reach = costs.shape
    arcs = (np.arange(reach) + 1) * 2 * np.pi / rays
    # What a step in or out adds to the length of a circle.
    detours = np.sqrt(arcs[:, None] ** 2 + np.arange(STEEPEST + 1) ** 2) - arcs[:, None]
    detours *= length_cost
    # By the move and the radius that it ends at, so that all radii can be tried at once.
    moves = np.full((2 * STEEPEST + 1, reach), np.inf)
    for radius in range(reach):
        for before in range(max(radius - STEEPEST, 0), min(radius + STEEPEST + 1, reach)):
            detour = detours[(radius + before) // 2, abs(radius - before)]
            moves[before - radius + STEEPEST, radius] = detour
    totals, best = np.zeros(reach + 2 * STEEPEST), np.empty(reach)
    best_moves = np.full((2 * rays, reach), STEEPEST)
    for step in range(2 * rays):
        best[:], chosen = np.inf, best_moves[step]
        for move in range(len(moves)):
            starts, lengths = totals[move:], moves[move]
            for radius in range(reach):
                total = starts[radius] + lengths[radius]
                chosen[radius] = move if total < best[radius] else chosen[radius]
                best[radius] = total if total < best[radius] else best[radius]
        totals[STEEPEST:-STEEPEST] = best + costs[step % rays]
    radii, radius = np.empty(rays), int(totals[STEEPEST:-STEEPEST].argmin())
    for step in range(2 * rays - 1, rays // 2 - 1, -1):
        radii[step % rays] = radius
        radius += best_moves[step, radius] - STEEPEST
    return radii


def _enclosed(perfusion: np.ndarray, hidden: np.ndarray, radii: np.ndarray) -> float:
    """The share of rays on which the curve is seen, and perfusion rises beyond it."""
    beyond = np.arange(REACH) - radii[:, None]
    inner, outer = beyond <= 0, (beyond > 0) & (beyond <= RIM)
    within = (perfusion * inner).sum(axis=1) / inner.sum(axis=1)
    step = (perfusion * outer).sum(axis=1) / RIM - within
    return float(np.mean((step > LEAST_STEP) & ~(hidden & (np.abs(beyond) <= 1)).any(axis=1)))


def _open_middle(zone: np.ndarray) -> np.ndarray:
    """Open space counts for more than the narrow bays that dropout adds to the zone."""
    left, top, width, height = cv2.boundingRect(zone)
    box = np.pad(zone[top : top + height, left : left + width], 1)
    moments = cv2.moments(distance_to(box == 0) ** 4)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (left - 1, top - 1)


def _unit(values: np.ndarray) -> np.ndarray:
    lifted = values - quantile(quarter(values), 0.005)
    return np.maximum(lifted, 0) / (lifted.mean() or 1)
