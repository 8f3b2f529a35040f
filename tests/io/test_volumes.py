import shutil
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import Dataset

from retinaflow.errors import InputError
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BM, ILM
from retinaflow.measure.oct.segment import segment

PAGES = np.arange(12, dtype=np.uint8)[:, None, None] * np.ones((8, 6), np.uint8)


def save_dicom(path, pixels, **values):
    dataset = Dataset()
    dataset.SOPClassUID = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8)
    dataset.update(values)
    dataset.save_as(path, enforce_file_format=True)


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


def test_dicom_gives_spacing_and_eye(tmp_path):
    measures, group = Dataset(), Dataset()
    measures.update({"PixelSpacing": [0.0039, 0.0117], "SliceThickness": 0.12})
    group.PixelMeasuresSequence = [measures]
    save_dicom(tmp_path / "a", PAGES, SharedFunctionalGroupsSequence=[group], ImageLaterality="L")
    volume = read_volume(tmp_path / "a")
    assert (volume.spacing, volume.eye) == ((3.9, 11.7, 120), "OS")
    assert np.array_equal(volume.bscans, PAGES)


def test_a_dicom_folder_follows_instance_numbers_and_ignores_a_placeholder_spacing(tmp_path):
    for i, name in enumerate("cab"):
        save_dicom(tmp_path / name, PAGES[i], InstanceNumber=i + 1, PixelSpacing=[1, 1])
    volume = read_volume(tmp_path)
    assert np.array_equal(volume.bscans, PAGES[:3]) and volume.spacing == (None, None, None)


def test_an_e2e_file_with_two_volumes_needs_to_be_told_which(tmp_path):
    pytest.importorskip("oct_converter")

    def chunk(series, index, kind, body, ind=1):
        fields = (0, 0, 0, len(body), 0, 1, 1, series, 2 * index, ind, 0, kind, 0)
        return struct.pack("<12s8Ii2H2I", b"MDbData", *fields) + body

    def series(number, side, count):
        yield chunk(number, 0, 11, bytes(14) + side + bytes(12))
        for i in reversed(range(count)):
            pixels = np.full((8, 100), (58 + i) << 10, "<u2").tobytes()
            yield chunk(number, i, 0x40000000, struct.pack("<5I", 0, 0, 0, 8, 100) + pixels)
            place = (-2, 1 - i / 2, 2, 1 - i / 2)
            header = struct.pack("<3I4fI2f24xI", 0, 8, 100, *place, 0, 0, 0.00387, count)
            yield chunk(number, i, 10004, header.ljust(104, b"\0"))

    path = tmp_path / "both.E2E"
    path.write_bytes(b"".join([*series(1, b"R", 2), *series(2, b"L", 3)]))
    with pytest.raises(InputError, match="1 is OD with 2 B-scans; 2 is OS with 3"):
        read_volume(path)
    volume = read_volume(path, 2)
    assert volume.eye == "OS" and (np.diff(volume.bscans[:, 0, 0].astype(int)) > 0).all()
    assert volume.spacing == pytest.approx((3.87, 11.584, 144.8))


@pytest.mark.parametrize("suffix", ["vol", "e2e", "fda", "fds", "xml"])
def test_a_damaged_vendor_file_is_named(tmp_path, suffix):
    (tmp_path / f"eye.{suffix}").write_bytes(b"nothing of use" * 20)
    with pytest.raises(InputError, match=f"eye.{suffix}: "):
        read_volume(tmp_path / f"eye.{suffix}")


@pytest.mark.parametrize(
    ("name", "shape", "axial_um", "eye"),
    [
        ("heidelberg/peripapillary_circle.vol", (1, 496, 768), 3.8717, "OD"),
        ("eyepy-dummy/test_volume.vol", (10, 40, 50), 3.872, "OD"),
        ("panimg/e2e_minimized.E2E", (1, 496, 512), None, "OS"),
        ("panimg/fda_minimized.fda", (1, 650, 512), 3.5, "OS"),
        ("panimg/fds_minimized.fds", (4, 3, 2), 3.5, "OS"),
    ],
)
def test_real_vendor_files(real_data, name, shape, axial_um, eye):
    pytest.importorskip("oct_converter")
    volume = read_volume(real_data / "oct-vendor" / name)
    assert (volume.bscans.shape, volume.spacing.axial_um, volume.eye) == (shape, axial_um, eye)


def test_an_xml_export_matches_eyepy(real_data, tmp_path):
    eyepy = pytest.importorskip("eyepy")
    folder = shutil.copytree(real_data / "oct-vendor/eyepy-dummy/heyex_xml", tmp_path / "export")
    ours, theirs = read_volume(folder), eyepy.import_heyex_xml(folder)
    assert np.array_equal(ours.bscans, theirs.data) and ours.superior_first is False
    scale = 1000 * np.array([theirs.scale_y, theirs.scale_x, theirs.scale_z])
    assert ours.spacing == pytest.approx(scale, rel=1e-4)


def test_boundaries_agree_with_the_devices_own(real_data):
    heidelberg = pytest.importorskip("eyepy.io.he")
    path = real_data / "oct-vendor/heidelberg/macula_line.vol"
    volume = read_volume(path)
    ours = segment(volume.bscans, volume.spacing).lines[0, [ILM, BM]]
    assert np.nanmean(np.abs(ours - heidelberg.HeVolReader(path).layers[:2, 0]), axis=1).max() < 2
    assert np.isfinite(ours[:, 20:680]).all() and np.isnan(ours[:, 730:]).all()  # the disc
