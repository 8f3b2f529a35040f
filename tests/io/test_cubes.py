import numpy as np
import pytest
import tifffile
from PIL import Image
from spectral.io import envi

from retinaflow.demo.fundus import LAYOUT, mosaic_frame
from retinaflow.errors import InputError
from retinaflow.io.cubes import decode_mosaic, read_cube

CUBE = np.random.default_rng(0).integers(0, 2**16, (36, 40, 16), np.uint16)
BANDS_FIRST = np.moveaxis(CUBE, 2, 0)


def test_a_mosaic_decodes_in_the_order_of_its_layout():
    frame = np.array([[1, 2, 3, 11, 12, 13], [4, 5, 6, 14, 15, 16]])
    cube = decode_mosaic(frame, [[600, 500, 550], [450, 650, 400]])
    assert cube.tolist() == [[[6, 4, 2, 3, 1, 5], [16, 14, 12, 13, 11, 15]]]


def test_a_mosaic_made_from_a_cube_decodes_to_that_cube(tmp_path):
    Image.fromarray(mosaic_frame(CUBE)).save(tmp_path / "frame.png")
    assert np.array_equal(read_cube(tmp_path / "frame.png", LAYOUT).pixels, CUBE)


@pytest.mark.parametrize("frame", [CUBE[:35, :, 0], CUBE[..., :3].astype(np.uint8)])
def test_what_is_not_a_frame_of_whole_cells_is_refused(tmp_path, frame):
    Image.fromarray(frame).save(tmp_path / "frame.png")
    with pytest.raises(InputError, match="whole 4×4 cells"):
        read_cube(tmp_path / "frame.png", LAYOUT)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (BANDS_FIRST, {}),
        (BANDS_FIRST, {"imagej": True}),
        (BANDS_FIRST, {"planarconfig": "separate", "compression": "zlib"}),
        (BANDS_FIRST.astype(float), {"byteorder": ">"}),
        (CUBE, {}),
        (CUBE, {"planarconfig": "contig"}),
        (CUBE, {"planarconfig": "contig", "compression": "lzw", "predictor": True}),
        (BANDS_FIRST, {"imagej": True, "truncate": True}),
    ],
)
def test_every_layout_of_a_tiff_reads_alike(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "cube.tif", pixels, **options)
    assert np.array_equal(read_cube(tmp_path / "cube.tif").pixels, CUBE)


def test_pages_packed_with_lzw_are_bands(tmp_path):
    first, *rest = map(Image.fromarray, BANDS_FIRST)
    first.save(tmp_path / "cube.tif", append_images=rest, save_all=True, compression="tiff_lzw")
    assert np.array_equal(read_cube(tmp_path / "cube.tif").pixels, CUBE)


def test_a_fourth_band_is_kept_but_transparency_is_not(tmp_path):
    tifffile.imwrite(tmp_path / "cube.tif", CUBE[..., :4], photometric="rgb")
    assert np.array_equal(read_cube(tmp_path / "cube.tif").pixels, CUBE[..., :4])
    colour = CUBE[..., :3].astype(np.uint8)
    Image.fromarray(colour).convert("RGBA").save(tmp_path / "cube.tif")
    assert np.array_equal(read_cube(tmp_path / "cube.tif").pixels, colour)


def test_a_tiff_with_a_rotation_tag_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "cube.tif", BANDS_FIRST, extratags=[(274, "H", 1, 3)])
    with pytest.raises(InputError, match="rotation tag"):
        read_cube(tmp_path / "cube.tif")


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("byteorder", [0, 1])
def test_an_envi_cube_reads_from_either_of_its_files(tmp_path, interleave, byteorder):
    envi.save_image(str(tmp_path / "a.b.hdr"), CUBE, interleave=interleave, byteorder=byteorder)
    for name in ("a.b.hdr", "a.b.img"):
        pixels = read_cube(tmp_path / name).pixels
        assert pixels.dtype == np.uint16
        assert np.array_equal(pixels, CUBE)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("lines = 36", "lines = 37", "describes"),
        ("lines = 36", "lines = 3600000000", "values"),
        ("lines = 36", "", "not a whole ENVI header"),
        ("ENVI\n", "", "not a whole ENVI header"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(tmp_path, old, new, complaint):
    header = tmp_path / "cube.hdr"
    envi.save_image(str(header), CUBE)
    header.write_text(header.read_text().replace(old, new))
    with pytest.raises(InputError, match=complaint):
        read_cube(header)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "shift-jis"])
def test_a_header_reads_in_any_encoding_and_layout(tmp_path, encoding):
    header = tmp_path / "cube.hdr"
    envi.save_image(str(header), CUBE[..., :2])
    more = "Description = {at 20 °C,\n lines = 9}\n; bands = 7\nWavelength = {\n 450,\n 500.5}\n"
    header.write_text(header.read_text() + more, encoding, newline="\r\n")
    cube = read_cube(header)
    assert np.array_equal(cube.pixels, CUBE[..., :2]) and cube.wavelengths == (450, 500.5)


@pytest.mark.parametrize(("dtype", "ignored"), [("i2", -9999), ("u2", 0), ("f4", -3.4028235e38)])
def test_the_value_to_ignore_is_missing(tmp_path, dtype, ignored):
    pixels = (1 + CUBE // 4).astype(dtype)
    pixels[3, 5] = ignored
    envi.save_image(str(tmp_path / "a.hdr"), pixels, metadata={"data ignore value": ignored})
    cube = read_cube(tmp_path / "a.hdr")
    np.testing.assert_array_equal(cube.pixels, np.where(pixels == ignored, np.nan, pixels))
    assert np.isnan(cube.pixels).sum() == 16 and cube.bits == 8 * pixels.itemsize


def test_the_real_cube_is_read_line_by_line(real_data):
    header = real_data / "envi-cube" / "corn-kernel-hyperspectral.hdr"
    cube, raw = read_cube(header), header.with_suffix(".raw").read_bytes()
    assert cube.pixels.shape == (31, 43, 580)
    assert (len(cube.wavelengths), cube.wavelengths[0]) == (580, 366.551)
    place = 2 * ((15 * 580 + 300) * 43 + 20)
    assert cube.pixels[15, 20, 300] == int.from_bytes(raw[place : place + 2], "little")
    # A wrong byte order or interleave would part neighbouring bands.
    assert np.corrcoef(cube.pixels[..., 300].ravel(), cube.pixels[..., 301].ravel())[0, 1] > 0.99
