"""PNG, JPEG, JPEG 2000, BMP, GIF, WebP and PPM.

Pillow reads the header, palettes and animations. imagecodecs decodes PNG and both JPEGs, since it
is quicker and keeps all 16 bits of colour.
"""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile

from retinaflow.io.decoders.page import Page, check_size, too_large

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B")
_JPEG_END = b"\xff\xd9"
_PNG_ORIENTATION = (b"eXIf", b"exif\0", b"XML:com.adobe.xmp")  # the chunks that may hold one
_CODESTREAM, _PRECISION_AT = b"\xff\x4f\xff\x51", 42  # JPEG 2000's size segment


def bitmap_pages(path: str | Path, form: str, limit: int | None) -> Iterator[Page]:
    """The first `limit` frames of a file in the format `form`."""
    with _open(path, form) as image:
        # A camera's further JPEG frames are previews.
        frames = 1 if form == "JPEG" else getattr(image, "n_frames", 1)
        check_size(path, frames, image.height, image.width)
        if frames == 1:
            yield _still(Path(path), form, image)
            return
        for number in range(frames)[:limit]:
            image.seek(number)
            yield _by_pillow(image)


def bitmap_orientation(path: str | Path, form: str) -> int:
    # Pillow decodes a whole PNG to learn that no EXIF follows its pixels.
    if form == "PNG":
        data = Path(path).read_bytes()
        if not any(name in data for name in _PNG_ORIENTATION):
            return 1
    with _open(path, form) as image:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _open(path: str | Path, form: str) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=[form])
    except Image.DecompressionBombError:
        raise too_large(path) from None


def _still(path: Path, form: str, image: ImageFile.ImageFile) -> Page:
    if image.mode not in _PLAIN_MODES:
        return _by_pillow(image)
    if form == "PNG":
        # The slice drops the alpha that libpng makes of a colour key, which is a grey level too.
        pixels = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
        return Page(pixels[..., : len(image.getbands())])
    if form == "JPEG2000":
        data = path.read_bytes()
        bits = 1 + data[data.index(_CODESTREAM) + _PRECISION_AT] % 128
        return Page(imagecodecs.jpeg2k_decode(data), bits)
    # libjpeg paints a missing end grey. Pillow tells a cut file from one with a trailer.
    if form == "JPEG" and (data := path.read_bytes()).endswith(_JPEG_END):
        return Page(imagecodecs.jpeg8_decode(data))
    if form == "PPM" and image.mode == "RGB":
        return _colour_ppm(path, image)
    return _by_pillow(image)


def _colour_ppm(path: Path, image: ImageFile.ImageFile) -> Page:
    """No decoder at hand keeps its 16 bits, which follow the header as they are."""
    codec, _, offset, arguments = image.tile[0]
    white = arguments[-1] if codec == "ppm" and isinstance(arguments, tuple) else 255
    if white <= 255:
        return _by_pillow(image)
    pixels = np.fromfile(path, ">u2", 3 * image.height * image.width, offset=offset)
    return Page(pixels.astype(np.uint16).reshape(image.height, image.width, 3), white.bit_length())


def _by_pillow(image: Image.Image) -> Page:
    image.load()  # which settles the mode of a GIF's frame
    if image.mode == "P":
        return Page(np.array(image.convert("RGBA")), codes=np.array(image))
    if image.mode not in _PLAIN_MODES:
        return Page(np.array(image.convert("L" if image.mode == "1" else "RGBA")))
    # Pillow holds a PGM's 16 bits in 32.
    return Page(np.array(image).astype(np.uint16) if image.mode == "I" else np.array(image))
