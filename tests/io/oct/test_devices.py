"""The devices' own formats, against eyepy and OCT-Converter where those read them."""

import shutil
import zlib

import numpy as np
import pytest
from scipy.io import savemat
from support import devices
from support.devices import raster

from retinaflow.demo.oct import generate_eye
from retinaflow.errors import InputError
from retinaflow.io.oct.positions import STAR
from retinaflow.io.volumes import READERS, read_volume
from retinaflow.measure.oct.boundaries import BM, ILM, OPL_ONL, RNFL_GCL
from retinaflow.measure.oct.raster import INFERIOR_FIRST

RANDOM = np.random.default_rng(0)
BSCANS = RANDOM.integers(30, 250, (5, 40, 60), np.uint8)
OUTLINE = np.stack([RANDOM.integers(5, 15, (5, 60)), RANDOM.integers(25, 35, (5, 60))], axis=1)
WRITERS = {
    "a.vol": lambda path: devices.save_vol(path, BSCANS, raster(5)),
    "a.e2e": lambda path: devices.save_e2e(path, BSCANS, raster(5)),
    "a.fda": lambda path: devices.save_fda(path, BSCANS),
    "optovue.oct": lambda path: devices.save_optovue(path, BSCANS),
    "bioptigen.OCT": lambda path: devices.save_bioptigen(path, BSCANS),
}


@pytest.fixture
def converter(monkeypatch):
    monkeypatch.setattr(np, "fromstring", np.frombuffer)  # which it calls, and NumPy has removed
    return pytest.importorskip("oct_converter.readers")


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_its_bscans_or_if_cut_short_none(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    assert np.array_equal(read_volume(path).bscans, BSCANS)
    assert np.array_equal(read_volume(tmp_path).bscans, BSCANS)
    whole = path.read_bytes()
    for share in (0.3, 0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="Copy or export it again"):
            read_volume(path)


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("content", [b"", b"nothing of use" * 20])
def test_a_damaged_file_is_named(tmp_path, suffix, content):
    (tmp_path / f"eye{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"eye{suffix}: "):
        read_volume(tmp_path / f"eye{suffix}")


def test_fields_that_are_not_used_do_no_harm(tmp_path):
    for path in (
        devices.save_fda(tmp_path / "a.fda", BSCANS, patient="Zoë".encode("latin-1")),
        devices.save_fda(tmp_path / "b.fda", BSCANS, date=[0] * 6),
        devices.save_fda(tmp_path / "c.fda", BSCANS, contours={b"RETINA_1": np.ones((128, 512))}),
        devices.save_vol(tmp_path / "a.vol", BSCANS, raster(5), patient="Zoë".encode("latin-1")),
    ):
        assert np.array_equal(read_volume(path).bscans, BSCANS)


def test_an_e2e_file_with_two_volumes_needs_to_be_told_which(tmp_path):
    path = tmp_path / "both.E2E"
    right, left = (BSCANS[:2], raster(2), 1, b"R"), (BSCANS[2:], raster(3), 2, b"L")
    path.write_bytes(devices.e2e_series(*right) + devices.e2e_series(*left))
    with pytest.raises(InputError, match="1 is OD with 2 B-scans; 2 is OS with 3"):
        read_volume(path)
    volume = read_volume(path, 2)
    assert volume.eye == "OS" and np.array_equal(volume.bscans, BSCANS[2:])


@pytest.mark.parametrize("suffix", ["vol", "e2e", "xml"])
def test_heidelbergs_own_layers(tmp_path, suffix):
    given = OUTLINE.astype(np.float32)
    given[1, :, :3] = np.finfo(np.float32).max
    path = getattr(devices, f"save_{suffix}")(tmp_path / f"a.{suffix}", BSCANS, raster(5), given)
    layers = read_volume(path).layers
    expected = np.where(given < 40, given, np.nan)
    np.testing.assert_array_equal(np.stack([layers[ILM], layers[BM]], axis=1), expected)


def test_topcon_matches_oct_converter(tmp_path, converter):
    contours = {b"MULTILAYERS_1": OUTLINE[:, 0], b"MULTILAYERS_7": OUTLINE[:, 1]}
    path = devices.save_fda(tmp_path / "a.fda", BSCANS, contours=contours)
    ours, theirs = read_volume(path), converter.FDA(path).read_oct_volume()
    assert np.array_equal(ours.bscans, theirs.volume) and ours.eye == "OS"
    assert np.array_equal(ours.layers[ILM], theirs.contours["ILM"])
    assert np.array_equal(ours.layers[BM], theirs.contours["BM"])
    assert ours.spacing == pytest.approx(1000 * np.roll(theirs.pixel_spacing, 1))


@pytest.mark.parametrize("order", [1, -1])
def test_topcon_contours_are_put_on_the_bscans_that_they_fit(tmp_path, order):
    ilm = np.repeat(np.arange(10.0, 40, 6)[:, None], 60, axis=1)
    bscans = np.uint8(200) * (np.arange(64)[:, None] >= ilm[:, None])
    path = devices.save_fda(tmp_path / "a.fda", bscans, contours={b"RETINA_1": ilm[::order]})
    assert np.array_equal(read_volume(path).layers[ILM], ilm)


def test_the_dot_oct_formats_match_oct_converter(tmp_path, converter):
    optovue = devices.save_optovue(tmp_path / "a.oct", BSCANS)
    bioptigen = devices.save_bioptigen(tmp_path / "b.oct", BSCANS)
    assert np.array_equal(converter.POCT(optovue).read_oct_volume()[0].volume, BSCANS)
    ascans = converter.BOCT(bioptigen).read_oct_volume()[0].volume
    assert np.array_equal(ascans.swapaxes(1, 2), BSCANS)
    assert read_volume(optovue)[1:3] == ((3, 100, None), "OS")
    assert read_volume(bioptigen).spacing == (3, 100, 600)


def test_a_star_is_no_cube(tmp_path):
    for path in (
        devices.save_fda(tmp_path / "a.fda", BSCANS, mode=3),
        devices.save_bioptigen(tmp_path / "a.oct", BSCANS, scan_type=3),
    ):
        volume = read_volume(path)
        assert (volume.layout.pattern, volume.spacing.bscan_um) == (STAR, None)


@pytest.fixture(scope="module")
def cirrus():
    return generate_eye(RANDOM, shape=(2, 1024, 512), axial_um=1.95).bscans


def test_a_zeiss_cube_is_described_by_its_name(tmp_path, cirrus):
    path = tmp_path / "POD1_Macular Cube 512x2_1-31-2020_9-15-0_OS_sn456_cube_z.img"
    cirrus[:, ::-1, ::-1].tofile(path)
    volume = read_volume(path)
    assert np.array_equal(volume.bscans, cirrus) and volume.eye == "OS"
    assert volume.spacing == pytest.approx((2000 / 1024, 6000 / 512, 3000), rel=1e-4)
    cirrus[:1].tofile(path)
    with pytest.raises(InputError, match="not the Zeiss scan that its name describes"):
        read_volume(path)


def test_a_zeiss_file_as_oct_converter_lays_it_out(tmp_path, cirrus, converter):
    cirrus.swapaxes(1, 2).tofile(path := tmp_path / "eye.img")
    volume = read_volume(path)
    assert np.array_equal(volume.bscans, converter.IMG(path).read_oct_volume().volume)
    assert np.array_equal(volume.bscans, cirrus) and volume.spacing.lateral_um is None


def test_an_eye_file_gives_what_eyepy_saved(tmp_path):
    eyepy = pytest.importorskip("eyepy")
    source = devices.save_vol(tmp_path / "a.vol", BSCANS, raster(5)[::-1], OUTLINE)
    eyepy.import_heyex_vol(source).save(tmp_path / "a.eye")
    volume = read_volume(tmp_path / "a.eye")
    assert np.array_equal(volume.bscans, BSCANS) and volume.spacing[:2] == (3.9, 100)
    assert np.array_equal(volume.layers[BM], OUTLINE[:, 1])
    assert (volume.layout.raster, volume.eye) == (INFERIOR_FIRST, "OD")


def test_a_duke_file_counts_rows_from_one(tmp_path):
    maps = np.moveaxis(OUTLINE[:, [0, 1, 1]], 1, 2) + 1.0
    savemat(tmp_path / "a.mat", {"images": np.moveaxis(BSCANS, 0, 2), "layerMaps": maps})
    volume = read_volume(tmp_path / "a.mat")
    assert np.array_equal(volume.bscans, BSCANS)
    assert np.array_equal(volume.layers[ILM], OUTLINE[:, 0])


def test_metaimage_with_its_pixels_or_beside_them(tmp_path):
    header = b"NDims = 3\nDimSize = 60 40 5\nElementSpacing = 0.0117 0.0039 0.12\n"
    header += b"ElementType = MET_UCHAR\n"
    (tmp_path / "oct.raw").write_bytes(BSCANS.tobytes())
    (tmp_path / "oct.mhd").write_bytes(header + b"ElementDataFile = oct.raw\n")
    packed = b"CompressedData = True\nElementDataFile = LOCAL\n" + zlib.compress(BSCANS)
    (tmp_path / "oct.mha").write_bytes(header + packed)
    for name in ("oct.mhd", "oct.mha"):
        volume = read_volume(tmp_path / name)
        assert np.array_equal(volume.bscans, BSCANS) and volume.spacing == (3.9, 11.7, 120)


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
    volume = read_volume(real_data / "oct-vendor" / name)
    assert (volume.bscans.shape, volume.spacing.axial_um, volume.eye) == (shape, axial_um, eye)


def test_real_topcon_files_match_oct_converter(real_data, converter):
    for reader, name in (
        (converter.FDA, "fda_minimized.fda"),
        (converter.FDS, "fds_minimized.fds"),
    ):
        path = real_data / "oct-vendor/panimg" / name
        assert np.array_equal(read_volume(path).bscans, reader(path).read_oct_volume().volume)


def test_a_real_vol_file_matches_eyepy(real_data):
    eyepy = pytest.importorskip("eyepy")
    path = real_data / "oct-vendor/heidelberg/macula_line.vol"
    ours, theirs = read_volume(path), eyepy.import_heyex_vol(path)
    assert np.array_equal(ours.bscans, theirs.data) and set(ours.layers) == {ILM, BM}
    np.testing.assert_array_equal(ours.layers[BM], theirs.layers["BM"].data)


def test_an_xml_export_matches_eyepy(real_data, tmp_path):
    eyepy = pytest.importorskip("eyepy")
    folder = shutil.copytree(real_data / "oct-vendor/eyepy-dummy/heyex_xml", tmp_path / "export")
    ours, theirs = read_volume(folder), eyepy.import_heyex_xml(folder)
    assert np.array_equal(ours.bscans, theirs.data) and {RNFL_GCL, OPL_ONL} < set(ours.layers)
    scale = 1000 * np.array([theirs.scale_y, theirs.scale_x, theirs.scale_z])
    assert ours.spacing == pytest.approx(scale, rel=1e-4) and ours.layout.raster == INFERIOR_FIRST
