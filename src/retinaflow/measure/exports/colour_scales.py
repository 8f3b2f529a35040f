"""False colour: which scale a picture was drawn in, and the grey levels that it stands for.

All the colours of such a picture lie on one curve through the RGB cube. A photograph's do not.
"""

from functools import cache
from typing import get_args

import cv2
import numpy as np

from retinaflow.measure.exports.choices import ColourScale

SCALES: tuple[str, ...] = get_args(ColourScale)
TINT = SCALES[0]
_OPENCV = {
    "matlab_jet": cv2.COLORMAP_JET,
    "matlab_rainbow": cv2.COLORMAP_RAINBOW,
} | {
    name: getattr(cv2, f"COLORMAP_{name.upper()}")
    for name in (
        "turbo",
        "viridis",
        "inferno",
        "magma",
        "plasma",
        "cividis",
        "hsv",
        "bone",
        "parula",
    )
}
# For red, green and blue, the (place, strength) points between which each runs straight.
_RAMPS: dict[str, tuple[list[tuple[float, float]], ...]] = {
    "jet": (
        [(0.35, 0), (0.66, 1), (0.89, 1), (1, 0.5)],
        [(0.125, 0), (0.375, 1), (0.64, 1), (0.91, 0)],
        [(0, 0.5), (0.11, 1), (0.34, 1), (0.65, 0)],
    ),
    "hot": ([(0, 0.04), (0.365, 1)], [(0.365, 0), (0.746, 1)], [(0.746, 0), (1, 1)]),
    "gist_heat": ([(0, 0), (0.667, 1)], [(0.5, 0), (1, 1)], [(0.75, 0), (1, 1)]),
    "copper": ([(0, 0), (0.81, 1)], [(0, 0), (1, 0.781)], [(0, 0), (1, 0.498)]),
}
# Colours at equal steps. The spectra are those of OCT devices.
_STEPS = {
    "spectrum": "000000 0000ff 00ff00 ffff00 ff0000 ffffff",
    "spectrum_cyan": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
    "rainbow": "8000ff 4062fa 00b4ec 40ecd4 80ffb4 bfec8e ffb462 ff6232 ff0000",
    "nipy_spectral": (
        "000000 770088 880099 0000aa 0000dd 0077dd 0099dd 00aaaa 00aa88 009900 00bb00 "
        "00dd00 00ff00 bbff00 eeee00 ffcc00 ff9900 ff0000 dd0000 cc0000 cccccc "
    ),
}

LIT = 32  # a darker pixel has no colour to speak of
FAINT_CHROMA = 16  # what compression, or a warm or cold grey, leaves between the channels
# The mean distance of a picture's colours from their scale, in levels of 255: as saved without
# loss, and at most. Compression gives up to 13 on most B-scans, and a wrong scale over 20.
EXACT, COMPRESSED = 4.0, 13.0
OFF_SCALE = 60.0  # a pixel further from the scale was drawn over it
PALETTE = 0.97  # of the pixels of a picture saved without loss, which have one of 256 colours
RARE, COMMON = 10, 30  # pixels of one colour. The fringes of writing have fewer than either
FEWEST_STEPS = 48  # between common colours, from which their levels can be told
SAME_LEVELS = 6  # by which two scales may differ, and be one
_BITS = 6  # of each channel, by which pixels are looked up


def eight_bits(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype == np.uint8:
        return rgb
    white = 65535 if rgb.dtype == np.uint16 else float(np.nanmax(rgb)) or 1
    return cv2.convertScaleAbs(rgb.astype(np.float32), alpha=255 / white)


def chroma(rgb: np.ndarray) -> np.ndarray:
    """(H, W): the difference between the highest and the lowest channel of 8-bit (H, W, 3)."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue)


def sample_colours(rgb: np.ndarray) -> np.ndarray:
    """(N, 3) of float: the lit pixels on a lattice of about 48 × 48."""
    down, across = (max(1, side // 48) for side in rgb.shape[:2])
    colours = eight_bits(rgb[down // 2 :: down, across // 2 :: across]).reshape(-1, 3)
    return colours[colours.max(axis=1) > LIT].astype(np.float32)


def is_coloured(colours: np.ndarray) -> bool:
    """Whether colour is the rule among a picture's `sample_colours`, not a few marks on grey."""
    return len(colours) > 20 and np.mean(np.ptp(colours, axis=1) > FAINT_CHROMA) > 0.5


def is_toned(colours: np.ndarray) -> bool:
    """Whether they are greys with a cast, such as sepia, whose luminance is the signal."""
    return bool(np.quantile(np.ptp(colours, axis=1), 0.95) < 4 * FAINT_CHROMA)


def is_reddish(colours: np.ndarray) -> bool:
    """Whether they are the colours of a fundus."""
    red, green, blue = np.median(colours, axis=0)
    return bool(red > 1.2 * green and green >= 0.8 * blue)


def find_scale(colours: np.ndarray, misfit: float = COMPRESSED) -> str | None:
    """The one of `SCALES` on which a picture's `sample_colours` lie, if there is one."""
    # Each colour counts once, or the background would decide alone.
    colours = np.unique(colours, axis=0)
    colours = colours[:: len(colours) // 300 + 1]
    misfits = {
        scale: np.minimum(_nearest(colours, scale)[1], OFF_SCALE / 2).mean() for scale in SCALES[1:]
    }
    best = min(misfits, key=misfits.__getitem__)
    hue = colours.mean(axis=0) / np.linalg.norm(colours.mean(axis=0))
    off_hue = np.median(np.linalg.norm(colours - np.outer(colours @ hue, hue), axis=1))
    if misfits[best] > EXACT and off_hue < misfit / 2:
        return TINT
    return best if misfits[best] < misfit else None


def to_grey(picture: np.ndarray, scale: str) -> np.ndarray:
    """(H, W) of uint8: each pixel's place on the scale. A grey picture is returned as it is."""
    if picture.ndim == 2:
        return picture
    if scale == TINT:
        rgb = eight_bits(picture)
        return rgb[..., sample_colours(rgb).sum(axis=0).argmax()]
    return _look_up(picture, scale)[0]


def even_steps(rgb: np.ndarray, scale: str) -> tuple[int, ...]:
    """The grey for each place on the scale, if a picture has its colours at other levels.

    Saved without loss, a picture has one colour for each grey level, so neighbouring colours are
    one step apart wherever they lie on the scale. Empty if that changes little, or is unknown.
    """
    red, green, blue = (channel.astype(np.int32) for channel in cv2.split(eight_bits(rgb)))
    codes, counts = np.unique((red << 16) | (green << 8) | blue, return_counts=True)
    if np.sort(counts)[-256:].sum() < PALETTE * counts.sum():
        return ()
    codes, counts = codes[counts >= RARE], counts[counts >= RARE]
    colours = np.column_stack(np.unravel_index(codes, (256,) * 3)).astype(np.float32)
    places, distances = _nearest(colours, scale)
    on_scale = np.flatnonzero(distances < COMPRESSED)
    in_order = on_scale[np.argsort(places[on_scale])]
    places, is_common = places[in_order], counts[in_order] >= COMMON
    neighbours = is_common[1:] & is_common[:-1]  # between others, a level may be rare or absent
    if np.count_nonzero(neighbours) < FEWEST_STEPS:
        return ()
    steps = np.diff(places)
    greys = np.cumsum([places[0], *np.where(neighbours, steps[neighbours].mean(), steps)])
    if np.abs(greys - places).max() < SAME_LEVELS:
        return ()
    return tuple(
        np.rint(np.arange(256) + np.interp(np.arange(256), places, greys - places))
        .astype(int)
        .tolist()
    )


def off_scale(rgb: np.ndarray, scale: str) -> np.ndarray:
    """(H, W) of bool: the pixels whose colour is not on the scale."""
    return _look_up(rgb, scale)[1]


def _look_up(rgb: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """Each colour that occurs is placed once."""
    step, cube = 2 ** (8 - _BITS), (2**_BITS,) * 3
    red, green, blue = (channel.astype(np.int32) for channel in cv2.split(eight_bits(rgb) // step))
    cells = (red << 2 * _BITS) | (green << _BITS) | blue
    used = np.flatnonzero(np.bincount(cells.ravel()))
    colours = np.column_stack(np.unravel_index(used, cube)).astype(np.float32) * step + step / 2
    levels, off = np.zeros(used[-1] + 1, np.uint8), np.zeros(used[-1] + 1, bool)
    levels[used], distances = _nearest(colours, scale)
    off[used] = distances > OFF_SCALE
    return levels[cells], off[cells]


def _nearest(colours: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """The level whose colour is nearest to each of (N, 3), and how far that is."""
    table = scale_colours(scale).astype(np.float32)
    squares = (table**2).sum(axis=1) - 2 * colours @ table.T
    levels = squares.argmin(axis=1)
    return levels, np.linalg.norm(colours - table[levels], axis=1)


@cache
def scale_colours(scale: str) -> np.ndarray:
    """(256, 3) of uint8: the colour of each grey level. Most of the names are matplotlib's."""
    levels = np.arange(256, dtype=np.uint8)
    if scale in _OPENCV:
        return cv2.applyColorMap(levels[None], _OPENCV[scale])[0, :, ::-1]
    if scale in _RAMPS:
        ramps = [np.interp(levels / 255, *np.transpose(points)) * 255 for points in _RAMPS[scale]]
    else:
        steps = np.frombuffer(bytes.fromhex(_STEPS[scale]), np.uint8).reshape(-1, 3)
        ramps = [np.interp(levels, np.linspace(0, 255, len(steps)), each) for each in steps.T]
    return np.column_stack(ramps).round().astype(np.uint8)
