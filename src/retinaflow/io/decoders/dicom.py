"""The frames of a DICOM file. This module is also pydicom's plugin for imagecodecs."""

from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.pixels.decoders.base import DecodeRunner

from retinaflow.io.decoders.page import Page, check_size, refusal

_PLUGIN = "retinaflow"
_LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
_JPEG_LS = (uid.JPEGLSLossless, uid.JPEGLSNearLossless)
_JPEG_2000 = (
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
# What pydicom asks of a plugin, with `is_available`. It decodes the other syntaxes by itself.
DECODER_DEPENDENCIES = dict.fromkeys(
    (uid.JPEGExtended12Bit, *_LOSSLESS_JPEG, *_JPEG_LS, *_JPEG_2000), ("imagecodecs",)
)


def read_dataset(path: str | Path, pixels: bool = True) -> Dataset:
    """A file's tags, with or without its pixels. It may lack the preamble and the meta header."""
    dataset = dcmread(path, stop_before_pixels=not pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        )
    return dataset


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def dicom_pages(path: str | Path, limit: int | None) -> Iterator[Page]:
    """The first `limit` frames, with no window applied."""
    header = read_dataset(path, pixels=False)
    _check_readable(path, header)
    check_size(path, frame_count(header), header.Rows, header.Columns)
    plugin = _PLUGIN if is_available(header.file_meta.TransferSyntaxUID) else ""
    wanted = range(frame_count(header))[:limit]
    dataset = read_dataset(path)
    if _is_scrambled(dataset):
        what = "is a Zeiss DICOM file with scrambled pixels, which is not read"
        raise refusal(path, what, "Export the scan as `.img`, or as standard DICOM")
    for frame in iter_pixels(dataset, indices=wanted, decoding_plugin=plugin):
        frame = frame.astype(frame.dtype.newbyteorder("="), copy=False)
        bits = header.get("BitsStored")
        if header.PhotometricInterpretation == "PALETTE COLOR":
            yield Page(apply_color_lut(frame, header), codes=frame)
        elif header.PhotometricInterpretation == "MONOCHROME1":
            yield Page(~frame if header.PixelRepresentation else 2**bits - 1 - frame, bits, frame)
        else:
            yield Page(frame, bits)


def _check_readable(path: str | Path, header: Dataset) -> None:
    syntax = header.file_meta.TransferSyntaxUID
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if "Rows" not in header:
        what = f"is a DICOM file without a picture ({kind.name if kind else 'or is cut short'})"
        raise refusal(path, what, "Give a file that holds the scan")
    try:
        get_decoder(syntax)
    except NotImplementedError:
        what = f"is a DICOM file packed as {syntax.name}, which is not read"
        raise refusal(path, what, "Export it uncompressed") from None


def _is_scrambled(dataset: Dataset) -> bool:
    is_zeiss = "zeiss" in str(dataset.get("Manufacturer")).lower()
    if not is_zeiss or dataset.file_meta.TransferSyntaxUID not in _JPEG_2000:
        return False
    frames = generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset))
    return not imagecodecs.jpeg2k_check(next(frames))


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(data: bytes, runner: DecodeRunner) -> bytes:
    """One frame's samples, interleaved, in the colour space that the header names."""
    if runner.transfer_syntax in _JPEG_2000:
        frame = imagecodecs.jpeg2k_decode(data)
    elif runner.transfer_syntax in _JPEG_LS:
        frame = imagecodecs.jpegls_decode(data)
    elif runner.samples_per_pixel == 1:
        frame = imagecodecs.jpeg8_decode(data)
    else:  # one space for both, so that libjpeg converts nothing
        frame = imagecodecs.jpeg8_decode(data, colorspace="RGB", outcolorspace="RGB")
    if frame.shape == (3, runner.rows, runner.columns):
        frame = np.moveaxis(frame, 0, 2)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    return frame.tobytes()


for _syntax in DECODER_DEPENDENCIES:
    get_decoder(_syntax).add_plugin(_PLUGIN, (__name__, decode_frame.__name__))
