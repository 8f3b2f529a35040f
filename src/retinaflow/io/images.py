"""Pictures as devices and editors save them. The content decides the format, never the name.

`read_image` gives the values that are stored. The other readers let the bits stored fill the
type, so that white is the top of its range for 12 bits in 16 as for 16.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from retinaflow.io.decoders.page import Page, refusal, refusing
from retinaflow.io.decoders.signatures import not_a_picture, picture_format

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_CHROMA_NOISE = 3  # levels by which compression parts the channels of a grey picture


def read_image(path: str | Path) -> np.ndarray:
    """One picture at its own bit depth: (H, W) if it is grey, however stored, else (H, W, 3) RGB.

    Transparent parts are black. EXIF rotation is not applied: see `exif_orientation`.
    """
    return read_page(path).pixels


def read_scaled(path: str | Path) -> np.ndarray:
    """As `read_image`, on the grey scale of its type."""
    return scaled(read_page(path))


def read_grey(path: str | Path) -> np.ndarray:
    """One picture as (H, W), on the grey scale of its type. Colour becomes luminance."""
    return luminance(read_scaled(path))


def read_scaled_pages(path: str | Path) -> np.ndarray:
    """The pages of a TIFF or the frames of another file, without thumbnails, stacked."""
    with refusing(path):
        return stack_pictures([scaled(page) for page in _pages(path)])


def stack_pictures(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Pictures of one size as (N, H, W), or as (N, H, W, 3) if any is coloured."""
    if any(picture.ndim == 3 for picture in pictures):
        pictures = [np.dstack([p] * 3) if p.ndim == 2 else p for p in pictures]
    return np.stack(pictures)


def read_page(path: str | Path) -> Page:
    """As `read_image`, with the bits stored and the codes behind a palette."""
    with refusing(path):
        page, *others = _pages(path, limit=2)
    if others:
        raise refusal(path, "holds several pictures, not one", "Save each as a file of its own")
    return page


def image_format(path: str | Path) -> str:
    """What the file really is, such as "PNG", "JPEG", "TIFF" or "DICOM"."""
    with refusing(path):
        if form := picture_format(path):
            return form
        raise not_a_picture(path)


def exif_orientation(path: str | Path) -> int:
    """The EXIF orientation, 1 to 8. It is 1 where viewers show the pixels as they are read."""
    form = image_format(path)
    if form in ("DICOM", "TIFF"):  # a TIFF's orientation is part of its layout
        return 1
    from retinaflow.io.decoders.bitmaps import bitmap_orientation

    with refusing(path):
        return bitmap_orientation(path, form)


def _pages(path: str | Path, limit: int | None = None) -> Iterator[Page]:
    # Every job is a fresh process, so it imports only the decoder that it needs.
    form = image_format(path)
    if form == "DICOM":
        from retinaflow.io.decoders.dicom import dicom_pages

        pages = dicom_pages(path, limit)
    elif form == "TIFF":
        from retinaflow.io.decoders.tiff import tiff_pages

        pages = tiff_pages(path, limit)
    else:
        from retinaflow.io.decoders.bitmaps import bitmap_pages

        pages = bitmap_pages(path, form, limit)
    return (page._replace(pixels=_plain(page.pixels)) for page in pages)


def scaled(page: Page) -> np.ndarray:
    """A shift is exact, so the order and the ratios of grey levels stay as they were."""
    spare = 8 * page.pixels.itemsize - page.bits if page.bits else 0
    return page.pixels << spare if spare > 0 and page.pixels.dtype.kind in "iu" else page.pixels


def _plain(pixels: np.ndarray) -> np.ndarray:
    """Without alpha, and with one channel if it is grey."""
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1:]
        if alpha.min() < alpha.max():
            pixels = np.rint(pixels * (alpha / np.float32(alpha.max()))).astype(pixels.dtype)
    if pixels.shape[2] == 1:
        return np.ascontiguousarray(pixels[..., 0])
    # A few rows tell most colour photographs from grey ones.
    if _spread(pixels[::32]) > _CHROMA_NOISE or (spread := _spread(pixels)) > _CHROMA_NOISE:
        return np.ascontiguousarray(pixels)
    if spread == 0:
        return np.ascontiguousarray(pixels[..., 0])
    # In a mask that holds 1 in one channel, the difference is the content.
    return luminance(pixels) if pixels.max() > _CHROMA_NOISE else pixels.max(axis=2)


def _spread(rgb: np.ndarray) -> float:
    red, green, blue = np.moveaxis(rgb, 2, 0)
    highest = np.maximum(np.maximum(red, green), blue)
    return float((highest - np.minimum(np.minimum(red, green), blue)).max())


def luminance(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.rint(pixels @ LUMINANCE).astype(pixels.dtype)
