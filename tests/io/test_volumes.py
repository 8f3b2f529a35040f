import numpy as np
import pytest
import tifffile
from PIL import Image

from retinaflow.errors import InputError
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BM, ILM
from retinaflow.measure.oct.segment import segment

PAGES = np.arange(12, dtype=np.uint8)[:, None, None] * np.ones((8, 6), np.uint8)


def test_a_folder_is_read_in_natural_order_and_nothing_is_dropped(tmp_path):
    for i, page in enumerate(PAGES):
        Image.fromarray(page).save(tmp_path / f"scan{i}.{'png' if i % 2 else 'BMP'}")
    (tmp_path / "Thumbs.db").write_text("x")
    assert np.array_equal(read_volume(tmp_path).bscans, PAGES)
    Image.fromarray(PAGES[0, :4]).save(tmp_path / "scan20.png")
    with pytest.raises(InputError, match=r"scan20\.png: differs"):
        read_volume(tmp_path)
    (tmp_path / "scan20.png").write_text("cut short")
    with pytest.raises(InputError, match=r"scan20\.png: is damaged"):
        read_volume(tmp_path)


def test_a_tiff_is_one_volume(tmp_path):
    tifffile.imwrite(tmp_path / "eye.tif", PAGES)
    assert np.array_equal(read_volume(tmp_path / "eye.tif").bscans, PAGES)
    with pytest.raises(InputError, match="holds 1 volume"):
        read_volume(tmp_path / "eye.tif", 2)


def test_a_folder_with_one_stack_is_that_stack(tmp_path):
    tifffile.imwrite(tmp_path / "eye.tif", PAGES)
    (tmp_path / "notes.txt").write_text("x")
    assert np.array_equal(read_volume(tmp_path).bscans, PAGES)


def test_a_folder_of_volumes_is_not_one(tmp_path):
    for name in ("left.fda", "right.fda"):
        (tmp_path / name).write_bytes(b"FOCT")
    with pytest.raises(InputError, match=r"holds the volume left\.fda among other files"):
        read_volume(tmp_path)


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [
        ("a.nrrd", b"NRRD0004", "NRRD"),
        ("a.sdb", b"CMDb", "Heidelberg"),
        ("a.oct", b"PK", "Thorlabs"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, name, start, kind):
    (tmp_path / name).write_bytes(start + bytes(600))
    with pytest.raises(InputError, match=f"is an? {kind}.* not read"):
        read_volume(tmp_path / name)


def test_boundaries_agree_with_the_devices_own(real_data):
    volume = read_volume(real_data / "oct-vendor/heidelberg/macula_line.vol")
    ours = segment(volume.bscans, volume.spacing).lines[0, [ILM, BM]]
    theirs = np.vstack([volume.layers[ILM], volume.layers[BM]])
    assert np.nanmean(np.abs(ours - theirs), axis=1).max() < 2
    assert np.isfinite(ours[:, 20:680]).all() and np.isnan(ours[:, 730:]).all()  # the disc
