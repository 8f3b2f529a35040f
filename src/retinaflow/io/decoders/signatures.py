"""Which format a file is in, by its first bytes."""

import re
from pathlib import Path

from retinaflow.errors import InputError
from retinaflow.io.decoders.page import refusal

PICTURES = {
    "DICOM": rb".{128}DICM",  # first, since its preamble may hold a TIFF's header
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM",
    "GIF": rb"GIF8",
    "PPM": rb"P[1-6f]\s",
    "WEBP": rb"RIFF.{4}WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
}
# Old archives write no preamble, and start with an early tag of group 2 or 8.
_BARE_DICOM = rb"[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)"

# Formats that hold no plain picture, so that a refusal can say what the file is.
_OTHERS = {
    "a PDF document": rb"%PDF",
    "a HEIC picture": rb".{4}ftyp(hei|hev|mif1)",
    "an AVIF picture": rb".{4}ftypavi",
    "a JPEG XL picture": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "a video": rb".{4}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3",
    "a Photoshop document": rb"8BPS",
    "a GIMP document": rb"gimp xcf",
    "an SVG drawing": rb".*<svg",
    "a Zeiss CZI file": rb"ZISRAWFILE",
    "a MATLAB file": rb"MATLAB \d",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "an NRRD volume": rb"NRRD",
    "a NIfTI volume": rb".{344}n[+i]1\0|.{4}n[+i]2\0",
    "a MetaImage volume": rb"ObjectType|NDims",
    "an ImageJ ROI": rb"Iout",
    "a Heidelberg OCT or database file": rb"HSF-OCT|CMDb|E2EMultipleVolumeFile",
    "a Topcon OCT file": rb"FOCT",
    "a ZIP archive": rb"PK\x03\x04",
    "a compressed archive": rb"\x1f\x8b|7z\xbc\xaf|Rar!",
}


def picture_format(path: str | Path) -> str | None:
    """A key of `PICTURES`, or None for any other file."""
    head = _head(path)
    return _first_match(PICTURES, head) or _first_match({"DICOM": _BARE_DICOM}, head)


def not_a_picture(path: str | Path) -> InputError:
    """The refusal of a file that is in none of the formats of `PICTURES`."""
    kind = _first_match(_OTHERS, _head(path))
    what = (
        f"is {kind}, which is not read as a picture" if kind else "is damaged, or is not a picture"
    )
    return refusal(path, what, "Export it as PNG, TIFF, BMP, JPEG or DICOM")


def _head(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(512)


def _first_match(signatures: dict[str, bytes], head: bytes) -> str | None:
    matches = (name for name, start in signatures.items() if re.match(start, head, re.DOTALL))
    return next(matches, None)
