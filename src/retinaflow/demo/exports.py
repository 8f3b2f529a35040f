"""What devices and editors do to a picture when they export it.

Each trait takes an (H, W) picture of uint8, and returns another, grey or RGB.
"""

import io
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from matplotlib import colormaps, font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import median_filter

from retinaflow.demo.angiogram import generate_background

Colour = int | tuple[int, int, int]
Point = tuple[float, float]  # x and y, as shares of the width and the height
Trait = Callable[[np.ndarray], np.ndarray]

FINE = 3  # samples along a pixel, from which an edge is smoothed
WHITE, GREY, BLACK = 255, 128, 0
RED, GREEN, CYAN, YELLOW, NAVY = (
    (255, 0, 0),
    (0, 255, 0),
    (0, 220, 255),
    (255, 255, 0),
    (20, 30, 90),
)


def _canvas(picture: np.ndarray, *colours: Colour) -> Image.Image:
    coloured = picture.ndim == 3 or any(isinstance(colour, tuple) for colour in colours)
    return Image.fromarray(picture).convert("RGB" if coloured else "L")


def _ink(canvas: Image.Image, colour: Colour) -> Colour:
    return (colour, colour, colour) if canvas.mode == "RGB" and isinstance(colour, int) else colour


def margin(picture: np.ndarray, widths: tuple[int, ...], colour: Colour = WHITE) -> np.ndarray:
    """`widths` are those on the left, top, right and bottom."""
    left, top, right, bottom = widths
    scan = _canvas(picture, colour)
    size = scan.width + left + right, scan.height + top + bottom
    page = Image.new(scan.mode, size, _ink(scan, colour))
    page.paste(scan, (left, top))
    return np.array(page)


def writing(
    picture: np.ndarray,
    text: str = "OD 3x3 mm Q:35",
    at: Point = (0.04, 0.06),
    size: int = 14,
    colour: Colour = WHITE,
    font: str = "DejaVu Sans",
    behind: Colour | None = None,
) -> np.ndarray:
    """`at` is the middle of its left end, and `behind` the colour of a box under it."""
    canvas = _canvas(picture, colour)
    draw, face = ImageDraw.Draw(canvas), ImageFont.truetype(font_manager.findfont(font), size)
    start = round(at[0] * canvas.width), round(at[1] * canvas.height)
    if behind is not None:
        left, top, right, bottom = draw.textbbox(start, text, face, "lm")
        draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), _ink(canvas, behind))
    draw.text(start, text, _ink(canvas, colour), face, "lm")
    return np.array(canvas)


def caption(
    picture: np.ndarray,
    height: int = 30,
    above: bool = False,
    ground: Colour = BLACK,
    colour: Colour = WHITE,
    font: str = "DejaVu Sans",
) -> np.ndarray:
    page = margin(picture, (0, height, 0, 0) if above else (0, 0, 0, height), ground)
    middle = height / 2 / len(page)
    at = 0.02, middle if above else 1 - middle
    return writing(page, "OD  02/03/2021  Q:35  ART 9", at, min(height // 2, 18), colour, font)


def lines(
    picture: np.ndarray, ends: list[tuple[Point, Point]], width: int = 1, colour: Colour = WHITE
) -> np.ndarray:
    canvas = _canvas(picture, colour)
    for pair in ends:
        points = [(round(x * canvas.width), round(y * canvas.height)) for x, y in pair]
        ImageDraw.Draw(canvas).line(points, _ink(canvas, colour), width)
    return np.array(canvas)


def cross_hair(
    picture: np.ndarray, width: int = 1, colour: Colour = WHITE, reach: float = 0.5, dashes: int = 0
) -> np.ndarray:
    stops = np.linspace(0.5 - reach, 0.5 + reach, 2 * max(dashes, 1)).reshape(-1, 2)
    across = [((start, 0.5), (end, 0.5)) for start, end in stops]
    down = [((0.5, start), (0.5, end)) for start, end in stops]
    return lines(picture, across + down, width, colour)


def grid(picture: np.ndarray, width: int = 1, colour: Colour = WHITE) -> np.ndarray:
    """The circles of 1 and 3 mm on a field of 3 mm, and the spokes between them."""
    canvas = _canvas(picture, colour)
    for radius in (1 / 6, 0.49):
        corners = np.outer([0.5 - radius, 0.5 + radius], canvas.size).ravel().tolist()
        ImageDraw.Draw(canvas).ellipse(corners, outline=_ink(canvas, colour), width=width)
    signs = [(x, y) for x in (-1, 1) for y in (-1, 1)]
    spokes = [
        ((0.5 + 0.12 * x, 0.5 + 0.12 * y), (0.5 + 0.35 * x, 0.5 + 0.35 * y)) for x, y in signs
    ]
    return lines(np.array(canvas), spokes, width, colour)


def smoothed(picture: np.ndarray, trait: Trait, opacity: float = 1) -> np.ndarray:
    """What a trait draws in white, with smoothed edges, and translucent if `opacity` is under 1."""
    height, width = picture.shape
    ink = trait(np.zeros((FINE * height, FINE * width), np.uint8))
    cover = opacity / WHITE * cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)
    return np.rint(picture + cover * (WHITE - picture)).astype(np.uint8)


def surface_line(picture: np.ndarray, colour: Colour = RED) -> np.ndarray:
    """A device's tracing on a B-scan: where each column first becomes bright."""
    smooth = cv2.GaussianBlur(picture, (0, 0), sigmaX=6, sigmaY=2).astype(float)
    is_bright = smooth > (smooth.max(axis=0) + np.quantile(smooth, 0.2)) / 2
    rows = median_filter(is_bright.argmax(axis=0), 31) / len(picture)
    points = [(x / len(rows), y) for x, y in enumerate(rows)]
    return lines(picture, list(pairwise(points)), 1, colour)


def scale_bar(picture: np.ndarray, colour: Colour = WHITE) -> np.ndarray:
    bars = [((0.05, 0.95), (0.2, 0.95)), ((0.05, 0.95), (0.05, 0.84))]
    return writing(lines(picture, bars, 3, colour), "200 µm", (0.07, 0.91), 12, colour)


def logo(picture: np.ndarray, at: Point = (0.82, 0.08), colour: Colour = WHITE) -> np.ndarray:
    block = lines(picture, [(at, (at[0] + 0.14, at[1]))], 26, colour)
    return writing(block, "EYE", (at[0] + 0.02, at[1]), 13, BLACK, "DejaVu Sans:bold")


def white_wedge(picture: np.ndarray, depth: float = 0.12) -> np.ndarray:
    rows, columns = np.indices(picture.shape)
    return np.where(rows < depth * len(picture) * columns / picture.shape[1], WHITE, picture)


def _infrared(side: int, disc: bool = False) -> np.ndarray:
    fundus = generate_background(side if disc else side * 3 // 2, np.random.default_rng(side))
    start = (len(fundus) - side) // 2
    fundus = fundus[start : start + side, start : start + side]
    infrared = cv2.GaussianBlur(np.where(fundus > 0, 230 - 0.9 * fundus, 0), (0, 0), 1)
    return infrared.clip(0, 255).astype(np.uint8)


def panel(
    picture: np.ndarray,
    side: str = "left",
    gap: int = 0,
    disc: bool = False,
    marks: int = 0,
    gain: float = 1,
) -> np.ndarray:
    """An infrared picture beside a scan, with `marks` green lines where B-scans were taken."""
    size = len(picture) if side in ("left", "right") else min(picture.shape[:2])
    view = (gain * _infrared(size, disc)).astype(np.uint8)
    if marks:
        rows = np.linspace(0.2, 0.8, marks)
        view = lines(view, [((0.15, y), (0.85, y)) for y in rows], 1, GREEN)
    widths = tuple((size + gap) * (side == each) for each in ("left", "top", "right", "bottom"))
    page = _canvas(margin(picture, widths, WHITE if side in ("left", "right") else BLACK))
    page = page.convert("RGB") if marks else page
    x = {"left": 0, "right": page.width - size}.get(side, (page.width - size) // 2)
    page.paste(Image.fromarray(view), (x, page.height - size if side == "bottom" else 0))
    return np.array(page)


def inset(picture: np.ndarray) -> np.ndarray:
    """A small infrared picture in the top left corner."""
    page = Image.fromarray(picture)
    page.paste(Image.fromarray(_infrared(len(picture) // 5)))
    return np.array(page)


def false_colour(picture: np.ndarray, scale: str = "jet") -> np.ndarray:
    return np.ascontiguousarray(colormaps[scale](picture, bytes=True)[..., :3])


def tint(picture: np.ndarray, colour: tuple[int, int, int] = GREEN) -> np.ndarray:
    return np.rint(picture[..., None] * (np.array(colour) / 255)).astype(np.uint8)


def jpeg(picture: np.ndarray, quality: int = 85) -> np.ndarray:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


def together(*traits: Trait) -> Trait:
    def all_in_turn(picture: np.ndarray) -> np.ndarray:
        for trait in traits:
            picture = np.ascontiguousarray(trait(picture))
        return picture

    return all_in_turn
