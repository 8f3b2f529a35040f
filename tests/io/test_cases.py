"""Files from real devices and editors, in ../shared/cases. The other tests generate each trait."""

import numpy as np
import pytest

from retinaflow.errors import InputError
from retinaflow.io.cubes import read_cube
from retinaflow.io.images import read_image, read_scaled_pages
from retinaflow.io.masks import read_mask
from retinaflow.io.tables import read_table
from retinaflow.io.volumes import read_volume


def test_pictures_give_their_arrays(cases):
    answers = sorted((cases / "pictures").glob("*.npy"))
    readers = {"bands": lambda path: read_cube(path).pixels, "stack": read_scaled_pages}
    for answer in answers:
        pixels = readers.get(answer.name[:5], read_image)(answer.with_suffix(""))
        np.testing.assert_array_equal(pixels, np.load(answer), answer.name, strict=True)
    assert len(answers) >= 13
    with pytest.raises(InputError, match="several pictures"):
        read_image(cases / "pictures/anim.gif")


def test_a_spectralis_localizer_is_a_smooth_picture(cases):
    pixels = read_image(cases / "dicom/spectralis-lossless-jpeg.dcm")
    assert pixels.shape == (768, 768)
    assert np.corrcoef(pixels[1:].ravel(), pixels[:-1].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("name", ["accent-in-name", "no-date", "one-contour"])
def test_topcon_files_are_read(cases, name):
    assert read_volume(cases / f"topcon/{name}.fda").bscans.shape == (2, 256, 256)


@pytest.mark.parametrize("name", ["indexed.png", "inverting_lut.tif"])
def test_masks_are_their_stored_values(cases, name):
    photograph, shape = cases / "masks/photo.jpg", (712, 1072)
    plain = read_mask(cases / "masks/plain.png", photograph, shape)
    assert np.array_equal(read_mask(cases / "masks" / name, photograph, shape), plain)


@pytest.mark.parametrize("name", ["hidden-first-tab.xlsx", "plain.ods"])
def test_workbooks_give_their_visible_rows(cases, name):
    assert len(read_table(cases / "sheets" / name, ["sample", "path"]).rows) == 16


def test_cubes(cases):
    stored = np.fromfile(cases / "cubes/ignore.raw", "<i2")
    assert np.isnan(read_cube(cases / "cubes/ignore.hdr").pixels).sum() == (stored < 0).sum() > 0
    assert read_cube(cases / "cubes/latin1.hdr").pixels.shape == (8, 8, 3)
