import struct
import zlib

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from retinaflow.errors import InputError
from retinaflow.io.images import exif_orientation, image_format, read_grey, read_image, read_pages

GREY = np.random.default_rng(0).integers(0, 256, (40, 56), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 65536, (40, 56), np.uint16)
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
DEEP_COLOUR = np.dstack([DEEP, DEEP[::-1], DEEP[:, ::-1]])


def rgb(grey):
    return np.dstack([grey] * 3)


def pillow(pixels, form, mode=None, **options):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, form, **options)


def opencv(pixels, suffix):
    return lambda path: cv2.imencode(suffix, pixels)[1].tofile(path)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def dicom(pixels, photometric="MONOCHROME2"):
    def save(path):
        data = pydicom.Dataset()
        data.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        data.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
        data.save_as(path, enforce_file_format=True)

    return save


def reversed_palette(path):
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    image.save(path, "PNG")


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
    np.testing.assert_array_equal(read_pages(path), stack, strict=True)
    with pytest.raises(InputError, match="several pictures"):
        read_image(path)


def test_a_page_of_another_size_is_not_dropped(path):
    Image.fromarray(GREY).save(path, "TIFF", append_images=[Image.fromarray(GREY[1:])])
    with pytest.raises(InputError, match="different sizes"):
        read_pages(path)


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


def test_real_exports_are_grey(real_data):
    files = sorted((real_data / "octa-exports").glob("*/*"))
    assert [read_image(file).ndim for file in files] == [2] * 7
    assert [image_format(file) for file in files].count("JPEG") == 3
