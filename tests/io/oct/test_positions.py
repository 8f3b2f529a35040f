"""Every format that has positions gives the same layout for the same scan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import devices
from support.devices import raster, save_dicom, star

from retinaflow.io.oct.positions import CIRCLE, REPEATED, SCATTERED, STAR, UNEVEN, find_layout
from retinaflow.io.volumes import read_volume

BSCANS = np.random.default_rng(0).integers(30, 250, (7, 8, 100), np.uint8)
SPACING = (3.9, 60, 15)  # with the thickness of the beam for that of a slice
MIRRORED = [2, 3, 0, 1]


def dicom_series(path, bscans, ends):
    for i, (bscan, end) in enumerate(zip(bscans, ends, strict=True)):
        save_dicom(path / f"{i}.dcm", bscan, SPACING, **devices.in_patient(end))
    return path


FORMATS = {
    "eye.vol": devices.save_vol,
    "eye.e2e": devices.save_e2e,
    "eye.xml": devices.save_xml,
    "localizer.dcm": lambda path, b, ends: save_dicom(path, b, SPACING, devices.on_localizer(ends)),
    "patient.dcm": lambda path, b, ends: save_dicom(path, b, SPACING, devices.patient_groups(ends)),
    "series": dicom_series,
}


@pytest.fixture(params=FORMATS)
def read(request, tmp_path):
    return lambda ends: read_volume(FORMATS[request.param](tmp_path / request.param, BSCANS, ends))


@pytest.mark.parametrize(
    ("ends", "along", "across"),
    [
        (raster(7), (1, 0), (0, 1)),
        (raster(7)[::-1], (1, 0), (0, -1)),
        (raster(7)[:, MIRRORED], (-1, 0), (0, 1)),
        (raster(7, 90), (0, 1), (-1, 0)),
        (raster(7, -90), (0, -1), (1, 0)),
        (raster(7, 30), (0.866, 0.5), (-0.5, 0.866)),
    ],
)
def test_a_raster_gives_its_directions_and_distance(read, ends, along, across):
    volume = read(ends)
    np.testing.assert_allclose(volume.layout.raster, [along, across], atol=1e-3)
    assert volume.spacing == pytest.approx((3.9, 60, 500), rel=1e-4)
    assert np.array_equal(volume.bscans, BSCANS) and not volume.layout.order


def test_shuffled_bscans_keep_their_numbers_and_tell_their_order(read):
    volume = read(raster(7)[[0, 2, 4, 6, 1, 3, 5]])
    assert volume.layout.order == (0, 4, 1, 5, 2, 6, 3)
    assert np.array_equal(volume.bscans, BSCANS) and volume.spacing[2] == pytest.approx(500)


@pytest.mark.parametrize(
    ("ends", "pattern"),
    [
        (star(7), STAR),
        (raster(12)[[0, 1, 2, 3, 4, 5, 11]], UNEVEN),
        (np.vstack([raster(4), raster(3, 90)]), SCATTERED),
        (raster(7, step=1e-4), REPEATED),
    ],
)
def test_other_patterns_have_no_distance(read, ends, pattern):
    volume = read(ends)
    assert (volume.layout.pattern, volume.layout.raster) == (pattern, None)
    assert volume.spacing == pytest.approx((3.9, 60, None))


def test_circles_are_no_raster(tmp_path):
    frames = devices.on_localizer(raster(7), "NONLINEAR")
    for path in (
        save_dicom(tmp_path / "a.dcm", BSCANS, SPACING, frames),
        devices.save_vol(tmp_path / "a.vol", BSCANS, raster(7), pattern=2),
        devices.save_fda(tmp_path / "a.fda", BSCANS, mode=1),
    ):
        volume = read_volume(path)
        assert (volume.layout.pattern, volume.spacing.bscan_um) == (CIRCLE, None)


@given(st.floats(-180, 180), st.permutations(range(9)), st.floats(0.05, 1), st.integers(0, 99))
def test_any_raster_is_found_despite_jitter(degrees, order, step, seed):
    jitter = np.random.default_rng(seed).uniform(-0.005, 0.005, (9, 4))
    ends = (raster(9, degrees, step) + jitter)[list(order)]
    layout, found = find_layout(ends)
    assert found == pytest.approx(step, abs=0.002)
    in_order = ends[list(layout.order or range(9)), :2]
    assert np.diff(in_order @ layout.raster.across) == pytest.approx([step] * 8, abs=0.02)
