"""A page's pictures as JPEGs: as large as is worth enlarging, while the page can be mailed."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

SIDES = (1280, 1024, 768, 512, 384, 256)  # px, of a picture's longer side
QUALITY = 82


def in_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Pixels of any other type are stretched to their own range."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32))
    return (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)


def to_jpeg(pixels: np.ndarray) -> bytes:
    """Of grey or RGB pixels, with no metadata."""
    return _jpeg(Image.fromarray(in_eight_bits(pixels)), SIDES[0])


def size_of(jpeg: bytes) -> tuple[int, int]:
    """Width and height."""
    return Image.open(BytesIO(jpeg)).size


def square_around(marked: np.ndarray, margin: int) -> tuple[slice, slice]:
    """The rows and columns of a close-up of the marked pixels, or all if there are none."""
    if not marked.any():
        return slice(None), slice(None)
    places = np.argwhere(marked)
    first, end = places.min(axis=0), places.max(axis=0) + 1
    side = min(*marked.shape, max(end - first) + 2 * margin)
    top, left = ((first + end - side) // 2).clip(0, np.subtract(marked.shape, side))
    return slice(top, top + side), slice(left, left + side)


def jpegs_within(originals: Sequence[bytes], most_bytes: int) -> list[bytes]:
    """At the largest of SIDES at which they fit together, or else at the least."""
    jpegs, sides = list(originals), [max(size_of(jpeg)) for jpeg in originals]
    for side in SIDES:
        # Shrinking is slow, so a side is tried only if the pictures' areas say that they may fit.
        expected = sum(len(j) * min(side / s, 1) ** 2 for j, s in zip(jpegs, sides, strict=True))
        if expected > most_bytes and side != SIDES[-1]:
            continue
        for number, original in enumerate(originals):
            if sides[number] > side:
                jpegs[number], sides[number] = _jpeg(Image.open(BytesIO(original)), side), side
        if sum(map(len, jpegs)) <= most_bytes:
            break
    return jpegs


def _jpeg(image: Image.Image, side: int) -> bytes:
    image.thumbnail((side, side), Image.Resampling.HAMMING)
    # Without chroma subsampling, which would smear an overlay's thin coloured lines.
    image.save(content := BytesIO(), "JPEG", quality=QUALITY, subsampling=0)
    return content.getvalue()
