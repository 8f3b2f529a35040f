"""The twelve boundaries of one B-scan on the working grid, given its outline."""

import numpy as np

from retinaflow.measure.oct.filters import (
    band_mean,
    blur,
    bridge,
    edges,
    envelope,
    rise,
    runs,
    shift_columns,
    smooth,
    window_mean,
)
from retinaflow.measure.oct.paths import Link, between_rows, refine, shortest_path, trace_stack


def find_layers(image: np.ndarray, ilm: np.ndarray, rpe: np.ndarray) -> np.ndarray:
    """Rows of the boundaries, (12, columns). They never cross."""
    *outer, underside = _outer_boundaries(image, rpe)
    inner = _inner_boundaries(image, ilm, outer[0])
    lines = np.stack([ilm, *inner, *outer, _bruchs_membrane(image, underside)])
    return np.maximum(np.minimum.accumulate(lines[::-1])[::-1], ilm)


def _outer_boundaries(image: np.ndarray, rpe: np.ndarray) -> list[np.ndarray]:
    """ONL-ELM, ELM-MZ, MZ-EZ, EZ-OSL, IZ-RPE and the underside of the RPE."""
    rows = np.arange(-36, 20, dtype=np.float32)[:, None]
    start = smooth(rpe, 1.5) + rows[0]
    flat = shift_columns(image, start, len(rows))
    slope, soft = edges(flat, 1.5, 0.9), blur(flat, 0.8, 1.5)
    top = -slope - 0.1 * rise(soft, 6) + 0.01 * _beyond(rows, -np.inf, -6)
    bottom = slope + 0.1 * rise(soft, 4) + 0.01 * _beyond(rows, 0, 10) + (rows < 0)
    ez, underside = trace_stack([Link(top), Link(bottom, 9, 20)], [1, 0], 0.015)
    ez = refine(image, smooth(start + ez, 1.5), +1, 1, 0.02, 1.5)
    underside = refine(image, smooth(start + underside, 2), -1, 1, 0.02, 2.0)
    # In a shadow the path strays into the choroid, and would pull BM down all around it.
    brightness = smooth(band_mean(image, underside - 6, underside), 1)
    lit = brightness >= min(0.7 * np.median(brightness), brightness.max())
    course = smooth(rpe, 25)
    underside = np.minimum(underside, course + bridge(underside - course, lit) + 1)

    elm = _thin_band(image, ez - 5.5)
    ez_osl = refine(image, ez + np.minimum(4.5, 0.3 * (underside - ez)), -1, 2, 0.02, 3.0)
    iz_rpe = refine(image, underside - np.minimum(5.6, 0.45 * (underside - ez)), +1, 2, 0.02, 3.0)
    elm_top, elm_bottom = (
        refine(image, elm - 1.5, +1, 0, 0, 3.0),
        refine(image, elm + 1.2, -1, 0, 0, 3.0),
    )
    return [elm_top, elm_bottom, ez, ez_osl, iz_rpe, underside]


def _thin_band(image: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The middle of a thin bright band within two rows of a line."""
    soft = blur(shift_columns(image, line - 6, 13), 0.7, 3.0)
    cost = window_mean(soft, -2, 2) - soft
    return line - 6 + smooth(between_rows(cost, shortest_path(cost, 0.01, top=4, bottom=8)), 3)


def _inner_boundaries(image: np.ndarray, ilm: np.ndarray, elm: np.ndarray) -> list[np.ndarray]:
    """RNFL-GCL, GCL-IPL, IPL-INL, INL-OPL and OPL-ONL."""
    depth = np.maximum(smooth(elm, 4) - ilm, 4)
    rows = np.arange(-4, int(depth.max()) + 4, dtype=np.float32)[:, None]
    start = ilm + rows[0]
    share = rows / depth.astype(np.float32)
    inside = ((rows >= 0) & (rows <= depth - 3)).astype(np.float32)

    # In the foveal pit the inner layers thin out to nothing, and do not dip with the surface.
    rim = envelope(smooth(depth, 2), 0.006)
    pit = rim - depth
    room = (np.clip(1.15 - 4 * pit / rim, 0, 1) * np.minimum(depth / 45, 1)).astype(np.float32)
    course = smooth(depth - 0.4 * rim - 0.25 * pit, 1)

    # Speckle is averaged along the layers, which in a tilted or swollen retina is not along rows.
    lift = course - course.max()
    along = shift_columns(image, start + lift, len(rows) + int(-lift.min()) + 1)
    along = shift_columns(blur(along, 0, 2.5), -lift, len(rows))
    soft = blur(along, 1, 0)
    slope = _tamed(edges(along, 0, 1.2)) + 0.07 * np.clip(rise(soft, 4), -0.2, 0.2)

    level = smooth((soft * inside).sum(axis=0) / inside.sum(axis=0), 4).astype(np.float32)
    fibres_above = np.cumsum(inside * np.clip(soft - level - 0.15, -0.1, 0.1), axis=0)
    fibre_edge = _tamed(edges(shift_columns(image, start, len(rows)), 1.5)) - 0.03 * fibres_above

    unswollen = np.minimum(62 / depth, 1).astype(np.float32)

    def misplaced(low: float, high: float) -> np.ndarray:
        return 1 - inside + 0.2 * _beyond(share, low * room * unswollen, high * (0.3 + 0.7 * room))

    stack = [
        Link(fibre_edge + misplaced(0.03, 0.6)),
        Link(slope + misplaced(0.3, 0.7), 7 * room, 26, course),
        Link(-slope + misplaced(0.45, 0.85), 4 * room, 11, course),
        Link(slope + misplaced(0.55, 0.92), 3 * room, 10, course),
    ]
    rnfl, *deeper = trace_stack(stack, [3, 2, 1, 0], 0.012)
    rnfl = start + smooth(rnfl, 1.5)
    ipl, inl, opl = (start + course + smooth(line - course, 2) for line in deeper)
    gcl = refine(image, smooth((rnfl + ipl) / 2, 2), +1, 3, 0.02, 4.0)
    return [rnfl, np.maximum(gcl, rnfl), ipl, inl, opl]


def _bruchs_membrane(image: np.ndarray, underside: np.ndarray) -> np.ndarray:
    """The underside of the RPE, carried on beneath drusen and detachments."""
    x = np.linspace(-1, 1, len(underside))
    end = min(24, len(x) // 4)  # the RPE dives at the optic disc, which must not drag BM down
    middle = weights = np.pad(np.ones(len(x) - 2 * end), end, constant_values=0.05)
    for _ in range(6):
        globe = np.polyval(np.polyfit(x, underside, 2, w=weights), x)
        weights = middle / np.hypot(1, np.maximum(globe - underside, 0))
    relief = smooth(underside - globe, 1.5)
    for side in (relief, relief[::-1]):
        side[:end] = np.minimum(side[:end], side[end : 2 * end].max() + 1)
    wide, narrow = (envelope(relief, bend) - relief for bend in (0.002, 0.02))

    # A detachment has steep flanks. A gentle wave is the shape of the eye, and BM follows it.
    lift = np.zeros(len(x))
    for part in runs(wide > 0.5):
        steep = narrow[part].max() > min(0.45 * wide[part].max(), 7)
        lift[part] = (wide if steep else narrow)[part]
    bm = underside.copy()
    for dome in runs(lift > 0.5):
        if lift[dome].max() > 2.5:
            bm[dome] = np.maximum(globe + relief + lift - 0.5, underside)[dome]
    settled = np.maximum(refine(image, bm, -1, 2, 0.1, 3.0), underside)
    return np.where(smooth(bm > underside + 1, 1) > 0.1, settled, underside)


def _beyond(value: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    return np.maximum(np.maximum(low - value, value - high), 0)


def _tamed(slope: np.ndarray) -> np.ndarray:
    """Strong edges compressed, so that an exudate does not outweigh a faint layer."""
    return 0.04 * np.arcsinh(slope / 0.04)
