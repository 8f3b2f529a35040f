import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter, ImageOps

from retinaflow.errors import InputError
from retinaflow.io.masks import read_labels, read_mask
from retinaflow.measure.fundus.regions import find_regions

MASK = np.zeros((40, 60), np.uint8)
MASK[4:14, 6:20] = MASK[24:34, 30:38] = 1


def save(path, pixels, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(path, exif=exif)
    return path


def as_shown(pixels, orientation, folder):
    with Image.open(save(folder / "shown.png", pixels, orientation)) as image:
        return np.array(ImageOps.exif_transpose(image))


@pytest.fixture
def photograph(tmp_path):
    return save(tmp_path / "eye.jpg", MASK)


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK > 0,
        MASK * 255,
        MASK.astype(np.uint16) * 1000,
        MASK[..., None] * np.uint8([0, 0, 128]),
        MASK[..., None] * np.uint8([1, 0, 0]),
        MASK[..., None] * np.uint8([255, 0, 0, 255]),
    ],
)
def test_every_way_to_save_a_mask_reads_alike(tmp_path, photograph, pixels):
    assert np.array_equal(read_mask(save(tmp_path / "m.png", pixels), photograph, (40, 60)), MASK)


@pytest.mark.parametrize("inks", [(1, 2), (100, 200), ([255, 0, 0], [0, 255, 0])])
def test_labels_that_touch_stay_apart(tmp_path, photograph, inks):
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[5:10, 5:10], pixels[5:10, 10:15] = inks
    labels = read_labels(save(tmp_path / "m.png", pixels), photograph, [(40, 60)])
    assert find_regions(labels).areas.tolist() == [25, 25]


@pytest.mark.parametrize(("name", "blur"), [("m.jpg", 0), ("m.png", 1)])
def test_compression_and_soft_edges_add_no_regions(tmp_path, photograph, name, blur):
    Image.fromarray(MASK * 255).filter(ImageFilter.GaussianBlur(blur)).save(tmp_path / name)
    labels = read_labels(tmp_path / name, photograph, [(40, 60)])
    assert find_regions(labels).areas == pytest.approx([140, 80], abs=4)


def test_a_mask_of_the_wrong_size_names_both_files(tmp_path, photograph):
    with pytest.raises(InputError, match=r"m\.png: is 40×60 pixels, but .*eye\.jpg is 60×40"):
        read_mask(save(tmp_path / "m.png", MASK.T), photograph, (40, 60, 3))


def test_black_on_white_is_refused(tmp_path, photograph):
    with pytest.raises(InputError, match="not black"):
        read_mask(save(tmp_path / "m.png", 255 - MASK * 255), photograph, (40, 60))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_follows_a_quarter_turn_whichever_way_it_was_drawn(tmp_path, orientation):
    photograph = save(tmp_path / "eye.jpg", MASK, orientation)
    for drawn in (MASK, as_shown(MASK, orientation, tmp_path)):
        mask = save(tmp_path / "m.png", drawn)
        assert np.array_equal(read_mask(mask, photograph, MASK.shape), MASK)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_rotation_that_fits_both_ways_is_refused_unless_the_mask_has_a_tag(tmp_path, orientation):
    square = MASK[:, :40]
    photograph = save(tmp_path / "eye.jpg", square, orientation)
    with pytest.raises(InputError, match=r"m\.png.*eye\.jpg.*EXIF"):
        read_mask(save(tmp_path / "m.png", square), photograph, square.shape)
    tagged = save(tmp_path / "m.png", square, orientation)
    assert np.array_equal(read_mask(tagged, photograph, square.shape), square)
