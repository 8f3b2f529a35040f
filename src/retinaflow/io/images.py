"""Pictures as devices and editors save them. The content decides the format, never the name."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError

from retinaflow.errors import InputError, Problem

MAX_PIXELS = 8192 * 8192
MAX_VOXELS = 2**30  # all pages of one file
FORMATS = ("PNG", "TIFF", "BMP", "JPEG", "PPM", "GIF")

_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_CHROMA_NOISE = 3  # levels by which compression parts the channels of a grey picture
_TAG = ExifTags.Base


def read_image(path: str | Path) -> np.ndarray:
    """One picture at its own bit depth: (H, W) if it is grey, however stored, else (H, W, 3) RGB.

    Transparent parts are black. EXIF rotation is not applied: see `exif_orientation`.
    """
    with _refusing(path):
        picture, *others = _pages(path, limit=2)
    if others:
        raise _refusal(path, "holds several pictures, not one", "Save each as a file of its own")
    return picture


def read_grey(path: str | Path) -> np.ndarray:
    """One picture as (H, W) at its own bit depth. Colour becomes luminance."""
    return _luminance(read_image(path))


def read_pages(path: str | Path) -> np.ndarray:
    """The pages of a TIFF or the frames of a DICOM file as grey (N, H, W), without thumbnails."""
    with _refusing(path):
        return np.stack([_luminance(page) for page in _pages(path)])


def image_format(path: str | Path) -> str:
    """What the file really is: "DICOM" or one of `FORMATS`."""
    with _refusing(path):
        if _is_dicom(path):
            return "DICOM"
        with Image.open(path, formats=FORMATS) as image:
            return "JPEG" if image.format == "MPO" else str(image.format)


def exif_orientation(path: str | Path) -> int:
    """The EXIF orientation, 1 to 8. It is 1 where viewers show the pixels as they are read."""
    if image_format(path) in ("DICOM", "TIFF"):  # a TIFF's orientation is part of its layout
        return 1
    with _refusing(path), Image.open(path, formats=FORMATS) as image:
        return int(image.getexif().get(_TAG.Orientation, 1))


def _refusal(path: str | Path, what: str, remedy: str) -> InputError:
    return InputError(Problem(str(path), what, remedy))


def _too_large(path: str | Path) -> InputError:
    what = f"has more than {MAX_PIXELS:,} pixels a picture or {MAX_VOXELS:,} in all"
    return _refusal(path, what, "Crop it or scale it down")


@contextmanager
def _refusing(path: str | Path) -> Iterator[None]:
    """Word whatever a decoder raises as one problem with the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        what = f"cannot be opened ({error.strerror})"
        raise _refusal(path, what, "Give the path of a picture that you may read") from None
    except UnidentifiedImageError:
        what = "is damaged, or is not a picture"
        raise _refusal(path, what, "Export it again as PNG, TIFF, BMP, JPEG or DICOM") from None
    except Exception as error:  # decoders meet damage with errors of every type
        what = f"is cut short, damaged or packed in an unknown way ({error})"
        raise _refusal(path, what, "Copy or export it again") from error


def _is_dicom(path: str | Path) -> bool:
    with Path(path).open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _check_size(path: str | Path, pages: int, height: int, width: int) -> None:
    if height * width > MAX_PIXELS or pages * height * width > MAX_VOXELS:
        raise _too_large(path)


def _pages(path: str | Path, limit: int | None = None) -> list[np.ndarray]:
    pages = _dicom_pages(path, limit) if _is_dicom(path) else _pillow_pages(path, limit)
    return [_plain(page) for page in pages]


def _pillow_pages(path: str | Path, limit: int | None) -> Iterator[np.ndarray]:
    with Image.open(path, formats=FORMATS) as image:
        pages = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
        sizes = [page.size for page in pages]
        width, height = max(sizes)
        # Pages of under half the size both ways are thumbnails.
        numbers = [n for n, (w, h) in enumerate(sizes) if 2 * w > width or 2 * h > height]
        if any(sizes[number] != (width, height) for number in numbers):
            raise _refusal(path, "holds pictures of different sizes", "Save them at one size")
        _check_size(path, len(numbers), height, width)
        for number in numbers[:limit]:
            image.seek(number)
            if not _is_deep_colour(image):
                yield _pixels(image)
            elif _tag(image, _TAG.PlanarConfiguration) == 2:  # OpenCV scrambles separate planes
                import tifffile

                yield np.moveaxis(tifffile.imread(path, key=number), 0, 2)
            else:
                yield _deep_colour(path, number)


def _tag(image: Image.Image, tag: int) -> object:
    return getattr(image, "tag_v2", {}).get(tag)


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA")
    pixels = np.array(image)
    white_is_zero = _tag(image, _TAG.PhotometricInterpretation) == 0
    if white_is_zero and image.mode.startswith("I;16"):  # Pillow turns only 8 bits round
        pixels = ~pixels
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether it has several channels of 16 bits, which Pillow would cut to 8."""
    if image.format not in ("PNG", "TIFF") or len(image.getbands()) == 1:
        return False
    return "16" in str(_tag(image, _TAG.BitsPerSample) or image.tile[0].args)


def _deep_colour(path: str | Path, page: int) -> np.ndarray:
    import cv2

    data = np.fromfile(path, np.uint8)  # OpenCV cannot open names with accents on Windows
    decoded, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not decoded:
        raise OSError("its pixels end early")
    return pages[0][..., [2, 1, 0, 3][: pages[0].shape[2]]]


def _dicom_pages(path: str | Path, limit: int | None) -> Iterator[np.ndarray]:
    from pydicom import dcmread
    from pydicom.pixels import apply_color_lut, iter_pixels

    header = dcmread(path, stop_before_pixels=True)
    frames = int(header.get("NumberOfFrames") or 1)
    _check_size(path, frames, header.Rows, header.Columns)
    for frame in iter_pixels(dcmread(path), indices=range(frames)[:limit]):
        if header.PhotometricInterpretation == "PALETTE COLOR":
            yield apply_color_lut(frame, header)
        elif header.PhotometricInterpretation == "MONOCHROME1":
            yield ~frame if header.PixelRepresentation else 2**header.BitsStored - 1 - frame
        else:
            yield frame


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
    return _luminance(pixels) if pixels.max() > _CHROMA_NOISE else pixels.max(axis=2)


def _spread(rgb: np.ndarray) -> float:
    red, green, blue = np.moveaxis(rgb, 2, 0)
    highest = np.maximum(np.maximum(red, green), blue)
    return float((highest - np.minimum(np.minimum(red, green), blue)).max())


def _luminance(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.rint(pixels @ _LUMINANCE).astype(pixels.dtype)
