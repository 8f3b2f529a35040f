import numpy as np
import pytest
import tifffile
from PIL import Image

from retinaflow.errors import InputError
from retinaflow.io.mask_stacks import read_volume_masks

SHAPE = (11, 20, 30)
MASKS = np.zeros(SHAPE, np.uint8)
MASKS[np.arange(11), 5, np.arange(11) + 2] = 255


def write(folder, names):
    folder.mkdir()
    for number, name in names.items():
        Image.fromarray(MASKS[number]).save(folder / name)
    return folder


@pytest.fixture
def volume(tmp_path):
    return write(tmp_path / "scans", {n: f"b{n + 1}.bmp" for n in range(11)})


def columns(masks):
    return {number: int(mask.any(axis=0).argmax()) - 2 for number, mask in masks.items()}


def test_pages_and_a_whole_folder_are_in_order(tmp_path, volume):
    tifffile.imwrite(pages := tmp_path / "m.tif", MASKS, photometric="minisblack")
    for path in pages, write(tmp_path / "masks", {n: f"mask{n}.png" for n in range(11)}):
        assert columns(read_volume_masks(path, volume, SHAPE)) == {n: n for n in range(11)}


def test_some_masks_go_by_their_names_and_the_other_bscans_are_untraced(tmp_path, volume):
    masks = write(tmp_path / "masks", {1: "b2.png", 9: "b10.png"})
    assert columns(read_volume_masks(masks, volume, SHAPE)) == {1: 1, 9: 9}


def test_masks_that_could_belong_to_any_bscan_are_refused(tmp_path, volume):
    masks = write(tmp_path / "masks", {1: "2.png", 9: "10.png"})
    with pytest.raises(InputError, match="holds 2 masks"):
        read_volume_masks(masks, volume, SHAPE)
    with pytest.raises(InputError, match="is not 11 pictures of 30×20"):
        read_volume_masks(masks / "2.png", volume, SHAPE)
