import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps
from pydicom import uid
from pydicom.encaps import encapsulate

from retinaflow.errors import InputError
from retinaflow.io.images import (
    exif_orientation,
    image_format,
    read_grey,
    read_image,
    read_scaled,
    read_scaled_pages,
)

GREY = np.random.default_rng(0).integers(0, 256, (40, 56), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (40, 56), np.uint16)
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
DEEP_COLOUR = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])
TWELVE = DEEP >> 4
SIGNED = TWELVE.astype(np.int16) - 2048
FLOAT = DEEP / np.float32(7)
BILEVEL = (GREY > 99) * np.uint8(255)


def rgb(grey):
    return np.dstack([grey] * 3)


def pillow(pixels, form, mode=None, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, form, **options)


def opencv(pixels, suffix):
    return lambda path: cv2.imencode(suffix, pixels)[1].tofile(path)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def raw(data):
    return lambda path: path.write_bytes(data)


def dicom(pixels, photometric="MONOCHROME2", bits=None, syntax=None, packed=None, **tags):
    def save(path):
        data = pydicom.Dataset()
        data.update(tags)
        data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        data.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
        if packed:
            data.file_meta.TransferSyntaxUID = syntax
            data.PixelData = encapsulate([bytes(packed)])
        elif syntax:
            data.compress(syntax)
        data.save_as(path, enforce_file_format=True)

    return save


def bare_dicom(implicit):
    def save(path):
        dicom(GREY)(path)
        data = pydicom.Dataset(dict(pydicom.dcmread(path).items()))
        data.save_as(path, implicit_vr=implicit, little_endian=True)

    return save


def lossless_jpeg(pixels, bits, **options):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=bits, **options)


def reversed_palette(path):
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    image.save(path, "PNG")


def packed_tiff(path, pixels):
    bits = np.unpackbits(pixels.astype(">u2")[..., None].view("u1"), axis=2)[..., 4:]
    tifffile.imwrite(path, np.packbits(bits.reshape(len(pixels), -1), axis=1), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["BitsPerSample"].overwrite(12)
        file.pages.first.tags["ImageWidth"].overwrite(pixels.shape[1])


def with_thumbnail(path):
    Image.fromarray(GREY).save(path, "TIFF", append_images=[Image.fromarray(GREY[::4, ::4])])


FORMS = {
    "png": (pillow(GREY, "PNG"), GREY),
    "bmp": (pillow(GREY, "BMP"), GREY),
    "lzw tiff": (pillow(GREY, "TIFF", compression="tiff_lzw"), GREY),
    "tiff with thumbnail": (with_thumbnail, GREY),
    "grey as rgb": (pillow(GREY, "BMP", "RGB"), GREY),
    "grey with alpha": (pillow(GREY, "PNG", "LA"), GREY),
    "grey as rgba": (pillow(GREY, "PNG", "RGBA"), GREY),
    "palette": (reversed_palette, GREY),
    "one bit": (pillow(GREY > 99, "PNG"), (GREY > 99) * np.uint8(255)),
    "colour": (pillow(COLOUR, "PNG"), COLOUR),
    "16-bit png": (pillow(DEEP, "PNG"), DEEP),
    "16-bit big-endian tiff": (tiff(DEEP, byteorder=">"), DEEP),
    "white is zero": (tiff(~GREY, photometric="miniswhite"), GREY),
    "16-bit white is zero": (tiff(~DEEP, photometric="miniswhite"), DEEP),
    "16-bit grey as rgb png": (opencv(rgb(DEEP), ".png"), DEEP),
    "16-bit grey as rgba png": (opencv(np.dstack([rgb(DEEP), DEEP | 65535]), ".png"), DEEP),
    "16-bit grey as rgb lzw tiff": (opencv(rgb(DEEP), ".tif"), DEEP),
    "16-bit colour png": (opencv(DEEP_COLOUR[..., ::-1], ".png"), DEEP_COLOUR),
    "16-bit colour tiff": (tiff(DEEP_COLOUR), DEEP_COLOUR),
    "16-bit planar tiff": (
        tiff(np.moveaxis(DEEP_COLOUR, 2, 0), photometric="rgb", planarconfig="separate"),
        DEEP_COLOUR,
    ),
    "float tiff": (tiff(GREY / np.float32(255)), GREY / np.float32(255)),
    "dicom": (dicom(GREY), GREY),
    "16-bit dicom": (dicom(DEEP), DEEP),
    "inverted dicom": (dicom(~DEEP, "MONOCHROME1"), DEEP),
    "grey as rgb dicom": (dicom(rgb(GREY), "RGB"), GREY),
    "colour dicom": (dicom(COLOUR, "RGB"), COLOUR),
    "dicom without preamble": (bare_dicom(implicit=True), GREY),
    "explicit dicom without preamble": (bare_dicom(implicit=False), GREY),
    "rle dicom": (dicom(DEEP, syntax=uid.RLELossless), DEEP),
    "lossless jpeg dicom": (
        dicom(GREY, syntax=uid.JPEGLosslessSV1, packed=lossless_jpeg(GREY, 8)),
        GREY,
    ),
    "8-bit lossless jpeg in 16-bit dicom": (
        dicom(GREY.astype("u2"), bits=8, syntax=uid.JPEGLosslessSV1, packed=lossless_jpeg(GREY, 8)),
        GREY.astype("u2"),
    ),
    "signed lossless jpeg dicom": (
        dicom(SIGNED, syntax=uid.JPEGLossless, packed=lossless_jpeg(SIGNED.view("u2"), 16)),
        SIGNED,
    ),
    "colour lossless jpeg dicom": (
        dicom(
            COLOUR,
            "RGB",
            syntax=uid.JPEGLosslessSV1,
            packed=lossless_jpeg(COLOUR, 8, colorspace="RGB", outcolorspace="RGB"),
        ),
        COLOUR,
    ),
    "jpeg-ls dicom": (
        dicom(DEEP, syntax=uid.JPEGLSLossless, packed=imagecodecs.jpegls_encode(DEEP)),
        DEEP,
    ),
    "16-bit colour jpeg 2000 dicom": (
        dicom(
            DEEP_COLOUR,
            "RGB",
            syntax=uid.JPEG2000Lossless,
            packed=imagecodecs.jpeg2k_encode(DEEP_COLOUR, codecformat="j2k", mct=False),
        ),
        DEEP_COLOUR,
    ),
    "png with a colour key": (pillow(GREY, "PNG", transparency=int(GREY[0, 0])), GREY),
    "gif": (pillow(GREY, "GIF"), GREY),
    "webp": (pillow(COLOUR, "WEBP", lossless=True), COLOUR),
    "jpeg 2000": (pillow(COLOUR, "JPEG2000"), COLOUR),
    "16-bit colour jpeg 2000": (raw(imagecodecs.jpeg2k_encode(DEEP_COLOUR)), DEEP_COLOUR),
    "ppm": (pillow(COLOUR, "PPM"), COLOUR),
    "16-bit pgm": (opencv(DEEP, ".pgm"), DEEP),
    "16-bit ppm": (opencv(DEEP_COLOUR[..., ::-1], ".ppm"), DEEP_COLOUR),
    "fax tiff": (pillow(GREY > 99, "TIFF", compression="group4"), BILEVEL),
    "one-bit white is zero": (tiff(GREY <= 99, photometric="miniswhite"), BILEVEL),
    "palette tiff": (pillow(GREY, "TIFF", "P"), GREY),
    "cmyk tiff": (pillow(COLOUR, "TIFF", "CMYK"), COLOUR),
    "rgba tiff": (pillow(COLOUR, "TIFF", "RGBA"), COLOUR),
    "tiled bigtiff": (tiff(DEEP, bigtiff=True, tile=(16, 16), compression="zstd"), DEEP),
    "float tiff with predictor": (tiff(FLOAT, compression="zlib", predictor=True), FLOAT),
    "big-endian float lzw tiff": (tiff(FLOAT, compression="lzw", byteorder=">"), FLOAT),
    "big-endian signed tiff": (tiff(SIGNED, compression="zlib", byteorder=">"), SIGNED),
    "planar lzw tiff": (
        tiff(np.moveaxis(DEEP_COLOUR, 2, 0), photometric="rgb", planarconfig=2, compression="lzw"),
        DEEP_COLOUR,
    ),
}
TWELVE_BITS = {
    "dicom": dicom(TWELVE, bits=12),
    "inverted dicom": dicom(4095 - TWELVE, "MONOCHROME1", bits=12),
    "lossless jpeg dicom": dicom(
        TWELVE, bits=12, syntax=uid.JPEGLosslessSV1, packed=lossless_jpeg(TWELVE, 12)
    ),
    "jpeg 2000 dicom": dicom(
        TWELVE,
        bits=12,
        syntax=uid.JPEG2000Lossless,
        packed=imagecodecs.jpeg2k_encode(TWELVE, codecformat="j2k", bitspersample=12),
    ),
    "packed tiff": lambda path: packed_tiff(path, TWELVE),
    "padded tiff": tiff(TWELVE, extratags=[(281, "H", 1, 4095)]),
    "jpeg 2000": raw(imagecodecs.jpeg2k_encode(TWELVE, bitspersample=12)),
    "ppm": raw(b"P6 56 40 4095\n" + rgb(TWELVE).astype(">u2").tobytes()),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Zoë's œil [1].tif"


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_pixels(path, form):
    save, expected = FORMS[form]
    save(path)
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


@pytest.mark.parametrize("form", [*FORMS, "jpeg"])
def test_a_truncated_file_is_refused(path, form):
    (pillow(GREY, "JPEG") if form == "jpeg" else FORMS[form][0])(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"œil.*damaged"):
        read_image(path)


def test_a_jpeg_named_tif_is_read_as_stored_and_tells_its_rotation(path):
    exif = Image.Exif()
    exif[274] = 6
    pillow(GREY, "JPEG", "RGB", quality=100, exif=exif)(path)
    np.testing.assert_allclose(read_image(path).astype(int), GREY, atol=2)
    assert (image_format(path), exif_orientation(path)) == ("JPEG", 6)


@pytest.mark.parametrize("form", TWELVE_BITS)
def test_bits_stored_set_the_grey_scale(path, form):
    TWELVE_BITS[form](path)
    np.testing.assert_array_equal(read_image(path), TWELVE, strict=True)
    for levels in (read_grey(path), read_scaled(path)):
        np.testing.assert_allclose(levels / 65535, TWELVE / 4095, atol=1 / 4000)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("L", {}), ("RGB", {}), ("RGB", {"progressive": True, "subsampling": 0}), ("CMYK", {})],
)
@pytest.mark.parametrize("trailer", [b"", b"a camera's notes"])
def test_a_jpeg_gives_the_pixels_that_pillow_gives(path, mode, options, trailer):
    pillow(COLOUR, "JPEG", mode, **options)(path)
    path.write_bytes(path.read_bytes() + trailer)
    with Image.open(path) as image:
        expected = np.array(image.convert("L" if mode == "L" else "RGB"))
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_its_tag_says(path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    pillow(COLOUR, "PNG", exif=exif)(path)
    with Image.open(path) as image:
        expected = np.array(ImageOps.exif_transpose(image))
    tiff(COLOUR, extratags=[(274, "H", 1, orientation)])(path)
    np.testing.assert_array_equal(read_image(path), expected)


def test_colour_becomes_luminance(path):
    pillow(COLOUR, "PNG")(path)
    expected = np.array(Image.fromarray(COLOUR).convert("L"), int)
    np.testing.assert_allclose(read_grey(path), expected, atol=1)


def test_a_small_coloured_mark_makes_a_picture_coloured(path):
    marked = rgb(GREY)
    marked[5, 5] = (255, 0, 0)
    pillow(marked, "PNG")(path)
    assert read_image(path).ndim == 3


def test_transparent_parts_are_black(path):
    alpha = (GREY > 99) * np.uint8(255)
    pillow(np.dstack([rgb(GREY | 255), alpha]), "PNG")(path)
    np.testing.assert_array_equal(read_image(path), alpha)


def test_a_mask_of_ones_in_one_channel_is_kept(path):
    pillow(np.dstack([GREY % 2, GREY * 0, GREY * 0]), "PNG")(path)
    np.testing.assert_array_equal(read_grey(path), GREY % 2)


@pytest.mark.parametrize("writer", [tiff, dicom])
def test_a_stack_gives_pages_but_no_single_picture(path, writer):
    stack = np.stack([DEEP // divisor for divisor in range(1, 6)])
    writer(stack)(path)
    np.testing.assert_array_equal(read_scaled_pages(path), stack, strict=True)
    with pytest.raises(InputError, match="several pictures"):
        read_image(path)


STACK = np.stack([GREY // divisor for divisor in range(1, 7)])
TWO_CHANNELS = np.stack([STACK, STACK // 4], axis=1)


@pytest.mark.parametrize(
    "save",
    [
        tiff(STACK, imagej=True, truncate=True),
        tiff(TWO_CHANNELS, imagej=True, metadata={"axes": "ZCYX"}),
        tiff(TWO_CHANNELS.swapaxes(0, 1), ome=True, metadata={"axes": "CZYX"}),
        tiff(STACK, compression="lzw"),
        *(
            pillow(GREY, form, save_all=True, append_images=list(map(Image.fromarray, STACK[1:])))
            for form in ("GIF", "PNG", "TIFF")
        ),
    ],
)
def test_no_frame_of_a_stack_is_lost(path, save):
    save(path)
    np.testing.assert_array_equal(read_scaled_pages(path), STACK, strict=True)
    with pytest.raises(InputError, match="several pictures"):
        read_image(path)
    whole = path.read_bytes()
    for share in (0.4, 0.6, 0.8):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="cut short"):
            read_scaled_pages(path)


def test_a_page_of_another_size_is_not_dropped(path):
    Image.fromarray(GREY).save(path, "TIFF", append_images=[Image.fromarray(GREY[1:])])
    with pytest.raises(InputError, match="different sizes"):
        read_scaled_pages(path)


@pytest.mark.parametrize("side", [8193, 10_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(path, side):
    pillow(GREY, "PNG")(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match="more than 67,108,864 pixels"):
        read_image(path)


def test_what_is_no_picture_is_named(path):
    with pytest.raises(InputError, match="cannot be opened"):
        read_image(path)
    path.write_text("not found")
    with pytest.raises(InputError, match="not a picture"):
        read_image(path)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"%PDF-1.7", "PDF"),
        (b"\0\0\0\x18ftypheic", "HEIC"),
        (b"\0\0\0\x18ftypmp42", "video"),
        (b"8BPS", "Photoshop"),
        (b"FOCTFDA", "Topcon"),
        (b"PK\3\4", "ZIP"),
    ],
)
def test_a_format_that_is_not_read_is_named(path, start, name):
    path.write_bytes(start + bytes(600))
    with pytest.raises(InputError, match=name) as raised:
        read_image(path)
    assert "damaged" not in str(raised.value)


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (dicom(GREY, syntax=uid.MPEG4HP41, packed=b"film"), "MPEG-4"),
        (
            dicom(GREY, syntax=uid.JPEG2000, packed=b"Z" * 40, Manufacturer="Carl Zeiss"),
            "scrambled",
        ),
        (tiff(TWO_CHANNELS, imagej=True, metadata={"axes": "TZYX"}), "several times"),
        (tiff(COLOUR, photometric="cielab"), "CIELAB"),
        (tiff(np.dstack([GREY] * 9), planarconfig="contig"), "9 bands"),
    ],
)
def test_a_variant_that_is_not_read_is_named(path, save, name):
    save(path)
    with pytest.raises(InputError, match=name) as raised:
        read_image(path)
    assert "damaged" not in str(raised.value)


def test_real_exports_are_grey(real_data):
    files = sorted((real_data / "octa-exports").glob("*/*"))
    assert [read_image(file).ndim for file in files] == [2] * 7
    assert [image_format(file) for file in files].count("JPEG") == 3
