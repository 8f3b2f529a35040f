"""TIFF in every layout and compression, through tifffile."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from retinaflow.io.decoders.orientation import upright
from retinaflow.io.decoders.page import Page, check_size, refusal

_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.CFA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # whose decoder turns YCbCr into RGB
_MODES = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr"}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_NOT_TO_APPLY = ((EXTRASAMPLE.UNSPECIFIED,), (EXTRASAMPLE.ASSOCALPHA,))  # padding; already applied


def tiff_pages(path: str | Path, limit: int | None) -> Iterator[Page]:
    """The first `limit` pages, upright. Of a hyperstack's channels, the first."""
    with TiffFile(path) as file:
        for tags, pixels in _planes(path, file, limit, all_channels=False):
            page = _shown(path, tags, upright(pixels, tags.tags.valueof("Orientation", 1)))
            channels = page.pixels.shape[2]
            if channels > 4:
                what = f"holds {channels} bands, where a grey or colour picture is expected"
                raise refusal(path, what, "Save one band as a file of its own")
            if channels == 4 and tags.extrasamples in _NOT_TO_APPLY:
                page = page._replace(pixels=page.pixels[..., :3])
            yield page


def tiff_bands(path: str | Path) -> np.ndarray:
    """A file as (H, W, bands), whether its bands are pages or the samples of one page."""
    with TiffFile(path) as file:
        first = file.pages.first
        if first.tags.valueof("Orientation", 1) != 1:
            what = "has a rotation tag, which only some of the programs that draw masks obey"
            remedy = "Save it without that tag, the way up that the mask was drawn on"
            raise refusal(path, what, remedy)
        planes = _planes(path, file, None, all_channels=True)
        pages = [_shown(path, tags, pixels).pixels for tags, pixels in planes]
    if first.photometric == PHOTOMETRIC.PALETTE and (pages[0] == pages[0][..., :1]).all():
        pages = [page[..., :1] for page in pages]
    if len(pages) == 1:
        alpha_last = len(first.extrasamples) == 1 and first.extrasamples[0] in _ALPHAS
        # Writers call any fourth band alpha, but real transparency is on or off.
        has_alpha = alpha_last and len(np.unique(pages[0][..., -1])) <= 2
        return pages[0][..., :-1] if has_alpha else pages[0]
    if pages[0].shape[2] > 1:
        what = "holds several pictures of several bands each"
        raise refusal(path, what, "Save each as a file of its own")
    stack = np.stack(pages)[..., 0]
    # tifffile saves an (H, W, bands) array as H narrow pages.
    return stack if 2 * stack.shape[2] < min(stack.shape[:2]) else np.moveaxis(stack, 0, 2)


def _planes(
    path: str | Path, file: TiffFile, limit: int | None, all_channels: bool
) -> Iterator[tuple[TiffPage, np.ndarray]]:
    """The tags and the stored (H, W, samples) of each picture but the thumbnails."""
    pages = _full_size(path, [page.aspage() for page in file.pages])
    _check_whole(file, pages)
    first = pages[0]
    height, width = first.imagelength, first.imagewidth
    check_size(path, len(pages) * max(1, first.samplesperpixel // 3), height, width)

    # ImageJ and OME describe their axes, and ImageJ may list only the first page of a stack.
    series = file.series[0] if file.is_imagej or file.is_ome else None
    if series is None or series.kind not in ("imagej", "ome") or len(file.series) > 1:
        planes = ((page, page.asarray()) for page in pages[:limit])
    else:
        check_size(path, series.size // first.size, height, width)
        stack, axes = series.asarray(), series.axes[: -len(first.axes)]
        if "T" in axes and "Z" in axes:
            raise refusal(path, "holds a volume at several times", "Save each as a file of its own")
        if "C" in axes and len(axes) > 1 and not all_channels:
            stack = stack.take(0, axes.index("C"))
        planes = ((first, pixels) for pixels in stack.reshape(-1, *first.shape)[:limit])
    for tags, pixels in planes:
        yield tags, np.moveaxis(pixels, 0, 2) if tags.axes == "SYX" else np.atleast_3d(pixels)


def _full_size(path: str | Path, pages: list[TiffPage]) -> list[TiffPage]:
    """Pages of under half the size both ways are thumbnails."""
    width, height = max((page.imagewidth, page.imagelength) for page in pages)
    pages = [page for page in pages if 2 * page.imagewidth > width or 2 * page.imagelength > height]
    if any((page.imagewidth, page.imagelength) != (width, height) for page in pages):
        raise refusal(path, "holds pictures of different sizes", "Save them at one size")
    return pages


def _check_whole(file: TiffFile, pages: list[TiffPage]) -> None:
    """tifffile reads what is left of a cut file, and only logs the rest."""
    handle, layout = file.filehandle, file.tiff
    handle.seek(file.pages.next_page_offset or 0)
    (next_page,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))
    last = pages[-1]
    ends_early = last.dataoffsets[-1] + last.databytecounts[-1] > handle.size
    stated = (file.imagej_metadata or {}).get("images", 1)
    lacks_slices = len(pages) == 1 and 2 * last.nbytes < handle.size < stated * last.nbytes
    if last.compression == COMPRESSION.NONE:
        ends_early = lacks_slices  # a cut page raises, and some writers overstate its bytes
    if next_page >= handle.size or ends_early:
        raise OSError("its pages end early")


def _shown(path: str | Path, tags: TiffPage, pixels: np.ndarray) -> Page:
    """Stored (H, W, samples) as a viewer shows them."""
    kind, bits = PHOTOMETRIC(tags.photometric), tags.bitspersample
    if kind == PHOTOMETRIC.PALETTE and tags.colormap is not None:
        colours = tags.colormap >> 8 if tags.colormap.max() > 255 else tags.colormap
        codes = pixels[..., 0].astype(np.uint16)
        return Page(np.dstack([colours.T[codes], pixels[..., 1:]]).astype(np.uint8), codes=codes)
    if bits < 8:
        pixels, bits = pixels.astype(np.uint8) * np.uint8(255 // (2**bits - 1)), 8
    if kind == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
        return Page(2**bits - 1 - pixels, bits, codes=pixels[..., 0])
    if kind in _PLAIN or (kind == PHOTOMETRIC.YCBCR and tags.compression in _JPEGS):
        return Page(pixels, _bits_stored(tags, pixels))
    if kind in _MODES and bits == 8:
        from PIL import Image

        image = Image.frombytes(_MODES[kind], pixels.shape[1::-1], pixels.tobytes())
        return Page(np.array(image.convert("RGB")))
    what = f"is a TIFF in the colour space {kind.name}, which is not read"
    raise refusal(path, what, "Save it as grey or RGB")


def _bits_stored(tags: TiffPage, pixels: np.ndarray) -> int:
    """A camera that pads 10, 12 or 14 bits to 16 says so by the greatest value that it can give."""
    white = int(np.max(tags.tags.valueof("MaxSampleValue", 0)))
    if tags.bitspersample == 16 and white in (1023, 4095, 16383) and pixels.max() <= white:
        return white.bit_length()
    return tags.bitspersample
