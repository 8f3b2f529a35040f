"""A view as one picture, for a file or a notebook."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from math import ceil, sqrt

import cv2
import numpy as np

from retinaflow.framework.view import Picture, ThicknessMap, View
from retinaflow.io.levels import for_screen

Colour = tuple[int, int, int]

COLOURS = {
    "ILM": "#ff5a46",
    "BM": "#ff5a46",
    "drusen": "#ff9600",
    "detachment": "#ffeb00",
    "fluid": "#2f8cff",
    "subretinal_fluid": "#00e0d0",
    "spots": "#ff40ff",
    "zone": "#ffdd00",
    "vessels": "#ff4040",
    "rings": "#56b4e9",
    "lesion": "#7cff00",
    "healthy": "#2f8cff",
    "outline_of_last_run": "#ff8c00",
    "left_out": "#8060ff",
    "fovea": "#ffffff",
    "crop": "#ffffff",
}
OTHER_COLOURS = ("#5adca0", "#f0e442", "#82beff", "#e6a0e6")  # in turn
COVERING = {"vessels"}  # masks that would hide the scan

LEAST_WIDTH, MOST_WIDTH = 640, 2048  # px of one panel; lines need room on a small scan
MOST_BSCANS = 8  # of a volume, which with its map fill three rows of three
MASK_OPACITY = 0.45
SUBPIXEL_BITS = 4
DOT_SPACING = 6  # px between the dots of a guessed line
MAP_RANGE_UM = (100, 500)
ETDRS_RADII_MM = (0.5, 1.5, 3)
FONT, FONT_SCALE, LINE_HEIGHT = cv2.FONT_HERSHEY_SIMPLEX, 0.5, 22
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def draw_view(view: View) -> np.ndarray:
    """RGB (H, W, 3): the pictures with what was found in them, and a key to the colours."""
    pictures = _chosen(view)
    names = [name for picture in pictures for name in _marks(picture)]
    others = cycle(OTHER_COLOURS)
    colours = {name: _rgb(COLOURS.get(name) or next(others)) for name in dict.fromkeys(names)}
    most = MOST_WIDTH if len(pictures) == 1 else LEAST_WIDTH
    panels = [panel for picture in pictures for panel in _panels(picture, colours, most)]
    if len(view.pictures) > 1:
        titles = (p.title for p in pictures for _ in range(1 + bool(COVERING & p.masks.keys())))
        for panel, title in zip(panels, titles, strict=True):
            _write(panel, title, (8, LINE_HEIGHT - 4), WHITE)
    if view.map:
        panels.insert(0, _map_panel(view.map, panels[0].shape[0]))
    sheet = _tiled(panels)
    key = [(name.replace("_", " "), colour) for name, colour in colours.items()]
    key += [
        (f"left out: {flag.check}", WHITE) for flag in view.flags if flag.severity == "excluded"
    ]
    return np.vstack([sheet, _key(key, sheet.shape[1])])


def png(pixels: np.ndarray) -> bytes:
    """Of grey or RGB in 8 bits."""
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def _chosen(view: View) -> list[Picture]:
    """Evenly spread, with the one that `review` opens at among them."""
    step = ceil(len(view.pictures) / MOST_BSCANS)
    return list(view.pictures[view.first % step :: step])


def _marks(picture: Picture) -> Iterator[str]:
    yield from (*picture.lines, *picture.circles)
    yield from (name for name, mask in picture.masks.items() if mask.any())


def _rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code[1:])
    return red, green, blue


def _panels(picture: Picture, colours: dict[str, Colour], most_width: int) -> Iterator[np.ndarray]:
    """The picture with its marks, and again with any mask that would cover it."""
    height, width = picture.pixels.shape[:2]
    zoom = np.clip(max(width, height * picture.aspect), LEAST_WIDTH, most_width)
    scale = np.array([1, picture.aspect]) * zoom / max(width, height * picture.aspect)
    size = tuple(np.maximum(1, np.rint(scale * (width, height))).astype(int))
    how = cv2.INTER_AREA if scale.max() < 1 else cv2.INTER_LINEAR
    plain = cv2.resize(for_screen(picture.pixels), size, interpolation=how)
    plain = cv2.cvtColor(plain, cv2.COLOR_GRAY2RGB) if plain.ndim == 2 else plain

    def tinted(names: set[str]) -> np.ndarray:
        panel = plain.copy()
        for name in (name for name in picture.masks if name in names and name in colours):
            inside = cv2.resize(picture.masks[name].astype(np.uint8) * 255, size, interpolation=how)
            tint = np.column_stack(
                [(1 - MASK_OPACITY) * np.eye(3), MASK_OPACITY * np.array(colours[name])]
            )
            cv2.copyTo(cv2.transform(panel, tint), (inside > 127).view(np.uint8), panel)
        return panel

    marked = tinted(picture.masks.keys() - COVERING)
    _draw_marks(marked, picture, scale, colours)
    yield marked
    if COVERING & picture.masks.keys():
        yield tinted(COVERING)


def _draw_marks(
    panel: np.ndarray, picture: Picture, scale: np.ndarray, colours: dict[str, Colour]
) -> None:
    def placed(points: np.ndarray) -> np.ndarray:
        return np.rint(((points + 0.5) * scale - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)

    def circle(centre: np.ndarray, radius: float, colour: Colour, thickness: int = 1) -> None:
        at, radius = tuple(placed(centre)), round(radius * 2**SUBPIXEL_BITS)
        cv2.circle(panel, at, radius, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    for name, points in picture.lines.items():
        parts = np.split(points, np.flatnonzero(np.isnan(points).any(axis=1)))
        drawn = [placed(part[~np.isnan(part).any(axis=1)]) for part in parts if len(part) > 1]
        cv2.polylines(panel, drawn, False, colours[name], 1, cv2.LINE_AA, SUBPIXEL_BITS)
    for name, points in picture.guesses.items():
        dots = points[:: ceil(DOT_SPACING / scale[0])]
        for dot in dots[~np.isnan(dots).any(axis=1)]:
            circle(dot, 0.5, colours.get(name, WHITE))
    for name, circles in picture.circles.items():
        for *centre, radius in circles:
            circle(np.array(centre), radius * scale[0], colours[name])
    if picture.fovea is not None and np.isfinite(picture.fovea).all():
        circle(picture.fovea, 4, WHITE, 2)
    if picture.box:
        first, last = placed(np.reshape(picture.box, (2, 2)) - 0.5).tolist()
        cv2.rectangle(panel, first, last, WHITE, 1, cv2.LINE_8, SUBPIXEL_BITS)


def _map_panel(found: ThicknessMap, height: int) -> np.ndarray:
    """The retina's thickness, under the ETDRS grid with each sector's mean."""
    px_a_mm = min(height / found.size_mm[1], LEAST_WIDTH / found.size_mm[0])
    size = tuple(np.maximum(1, np.rint(found.size_mm * px_a_mm)).astype(int))
    thickness = cv2.resize(found.thickness.astype(np.float32), size)
    levels = np.interp(np.nan_to_num(thickness), MAP_RANGE_UM, (0, 255)).astype(np.uint8)
    panel = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
    panel[np.isnan(thickness)] = 60
    centre = found.centre_mm * px_a_mm
    radii = np.array(ETDRS_RADII_MM) * px_a_mm
    for radius in radii:
        cv2.circle(panel, tuple(centre.astype(int)), round(radius), WHITE, 1, cv2.LINE_AA)
    for diagonal in np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) / sqrt(2):
        inner, outer = (centre + np.outer(radii[[0, -1]], diagonal)).astype(int).tolist()
        cv2.line(panel, inner, outer, WHITE, 1, cv2.LINE_AA)
    ways = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0), "": (0, 0)}
    distances = {"centre": 0, "inner": radii[:2].mean(), "outer": radii[1:].mean()}
    for place, value in found.sectors.items():
        ring, _, side = place.partition("_")
        if np.isfinite(value):
            x, y = centre + distances[ring] * np.array(ways[side]) + (-14, 5)
            _write(panel, f"{value:.0f}", (int(x), int(y)), WHITE)
    _write(panel, "Thickness, um", (8, LINE_HEIGHT - 4), WHITE)
    return panel


def _tiled(panels: Sequence[np.ndarray]) -> np.ndarray:
    columns = ceil(sqrt(len(panels)))
    height, width = np.max([panel.shape[:2] for panel in panels], axis=0)
    sheet = np.zeros((height * ceil(len(panels) / columns), width * columns, 3), np.uint8)
    for number, panel in enumerate(panels):
        top, left = height * (number // columns), width * (number % columns)
        sheet[top : top + panel.shape[0], left : left + panel.shape[1]] = panel
    return sheet


def _key(words: Sequence[tuple[str, Colour]], width: int) -> np.ndarray:
    rows, x = [], width
    for word, colour in words:
        length = cv2.getTextSize(word, FONT, FONT_SCALE, 1)[0][0]
        if x + length > width:
            rows.append(np.zeros((LINE_HEIGHT, width, 3), np.uint8))
            x = 8
        _write(rows[-1], word, (x, LINE_HEIGHT - 6), colour)
        x += length + 16
    return np.vstack(rows) if rows else np.zeros((0, width, 3), np.uint8)


def _write(panel: np.ndarray, text: str, at: tuple[int, int], colour: Colour) -> None:
    cv2.putText(panel, text, (at[0] + 1, at[1] + 1), FONT, FONT_SCALE, BLACK, 1, cv2.LINE_AA)
    cv2.putText(panel, text, at, FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)
