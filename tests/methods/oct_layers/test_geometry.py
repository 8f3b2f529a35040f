"""One eye gives one result, however its file lays it out and whoever states its spacing."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates
from support import devices
from support.devices import on_localizer, raster, save_dicom, star
from support.dictionary import undescribed

import retinaflow
from retinaflow.demo.oct import generate_eye
from retinaflow.errors import InputError
from retinaflow.measure.oct.boundaries import BM, ILM
from retinaflow.methods.oct_layers.extractors import LayerFeatures, LayerVolumes
from retinaflow.study.samples import Sample, Scan
from retinaflow.study.sheet import read_sheet
from retinaflow.study.sheet_source import SheetSource

COUNT, HEIGHT, WIDTH = 13, 200, 128
SPACING = (3.9, 6000 / WIDTH, 500)


def measured(path, **cells):
    return retinaflow.measure_image(path, "oct_layers", **cells)["layers"]


def values(found):
    return found["measurements"].iloc[0]


def flags(found):
    return {row.check: row for row in found["flags"].itertuples()}


@pytest.fixture(scope="module")
def eye():
    return generate_eye(np.random.default_rng(0), shape=(1, HEIGHT, WIDTH))


@pytest.fixture(scope="module")
def scanned(eye):
    """B-scans at `ends` of a right eye that thickens upwards by 6% a mm, and to its nose by 3%."""

    def bscans(ends):
        x, y = (np.linspace(ends[:, i], ends[:, i + 2], WIDTH, axis=1) - 5 for i in (0, 1))
        stretch = (1 + 0.03 * x - 0.06 * y)[:, None]
        column = WIDTH // 5
        floor = eye.lines[0, BM, column]
        rows = floor + (np.arange(HEIGHT)[:, None] - 150) / stretch
        ascan = eye.bscans[0, :, column - 1 : column + 2].mean(axis=1)
        return map_coordinates(ascan, [rows], order=1, mode="nearest").astype(np.uint8)

    return bscans


@pytest.mark.parametrize(
    "ends",
    [
        raster(COUNT),
        raster(COUNT)[::-1],
        raster(COUNT)[:, [2, 3, 0, 1]],
        raster(COUNT, 90),
        raster(COUNT, -90)[::-1],
        raster(COUNT, 40),
        raster(COUNT)[np.random.default_rng(0).permutation(COUNT)],
    ],
    ids=["down", "up", "mirrored", "vertical", "upwards", "oblique", "shuffled"],
)
def test_sectors_lie_on_the_fundus_and_boundaries_on_the_input(tmp_path, scanned, ends):
    path = save_dicom(tmp_path / "a.dcm", scanned(ends), SPACING, on_localizer(ends))
    found = measured(path, eye="OD")
    sectors = values(found).filter(like="etdrs_") / values(found)["etdrs_centre_um"]
    # The centroid of an outer sector lies 2.1 mm from the middle.
    for side, slope in {"superior": 6, "inferior": -6, "nasal": 3, "temporal": -3}.items():
        assert sectors[f"etdrs_outer_{side}_um"] == pytest.approx(1 + 0.021 * slope, abs=0.025)

    lines = found["boundaries"].pivot(index=["bscan", "x"], columns="boundary", values="y")
    bscan, column = (lines.index.get_level_values(level) for level in (0, 1))
    x, y = (np.linspace(ends[:, i], ends[:, i + 2], WIDTH, axis=1)[bscan, column] for i in (0, 1))
    assert np.corrcoef(lines["BM"] - lines["ILM"], x - 2 * y)[0, 1] > 0.95


@pytest.mark.parametrize("name", ["a.dcm", "a.vol", "a.fda"])
def test_a_star_has_no_volume_whatever_the_sheet_says(tmp_path, eye, name):
    bscans, path = np.repeat(eye.bscans, 3, axis=0), tmp_path / name
    {
        "a.dcm": lambda: save_dicom(path, bscans, SPACING, on_localizer(star(3))),
        "a.vol": lambda: devices.save_vol(path, bscans, star(3), pattern=5),
        "a.fda": lambda: devices.save_fda(path, bscans, mode=3),
    }[name]()
    found = measured(path, bscan_um=500)
    assert "drusen_mm2" in values(found) and "etdrs_centre_um" not in values(found)
    assert "star" in flags(found)["no_raster"].message


def test_the_row_beats_the_file_which_beats_the_study(tmp_path, eye):
    path = save_dicom(tmp_path / "a.dcm", eye.bscans[0], (3.9, 47, 0), ImageLaterality="L")
    study = {"axial_um": 3.0, "lateral_um": 40, "bscan_um": 100, "first_bscan": "superior"}
    extractor = LayerFeatures(**study, curviness={}, drusen_ratio=1.3)
    found = extractor.measure(Sample("a", (Scan(str(path), "", {"axial_um": "4.2"}),), eye="OD"))
    assert [found.values[name] for name in ("axial_um", "lateral_um", "bscan_um")] == [4.2, 47, 100]
    assert [flag.message for flag in found.flags if flag.check == "spacing_conflict"] == [
        "axial_um is 4.2 in the row but 3.9 in the file; the row's is used",
        "lateral_um is 47 in the file but 40 in the study; the file's is used",
    ]
    assert "eye_conflict" in [flag.check for flag in found.flags]


def test_the_axial_length_scales_what_lies_across_the_retina_and_no_depth(tmp_path):
    eye = generate_eye(np.random.default_rng(0), "AMD", (9, HEIGHT, WIDTH))
    path = save_dicom(tmp_path / "a.dcm", eye.bscans, (3.9, 6000 / WIDTH, 600))
    plain, long = (values(measured(path, **cells)) for cells in ({}, {"axial_length_mm": 26.163}))
    assert np.isnan(plain["magnification"]) and long["magnification"] == pytest.approx(1.1)
    assert long["bscan_um"] == pytest.approx(660)
    assert long["drusen_mm3"] == pytest.approx(1.21 * plain["drusen_mm3"], rel=0.05)
    assert long["retina_mean_um"] == pytest.approx(plain["retina_mean_um"], abs=1)


def test_heidelbergs_scale_is_not_corrected_twice(tmp_path, eye):
    path = devices.save_vol(tmp_path / "a.vol", eye.bscans, raster(1))
    found = measured(path, axial_length_mm=27)
    assert values(found)["lateral_um"] == values(measured(path))["lateral_um"]
    assert "axial_length" in flags(found)


@pytest.mark.parametrize("cells", [{}, {"axial_um": 3.9}, {"axial_um": 3.9, "fov_mm": 6}])
def test_every_column_of_a_line_is_described(tmp_path, eye, cells):
    Image.fromarray(eye.bscans[0]).save(tmp_path / "a.png")
    assert undescribed("oct_layers", values(measured(tmp_path / "a.png", **cells)).index) == []


def test_a_placeholder_gives_pixels_until_the_row_knows_better(tmp_path, eye):
    path = save_dicom(tmp_path / "a.dcm", eye.bscans[0], (2, 2, 4))
    unknown, stated = measured(path), measured(path, axial_um=3.9, fov_mm=6)
    assert flags(unknown)["placeholder_spacing"].severity == "warning"
    truth = np.mean(eye.lines[0, BM] - eye.lines[0, ILM])
    assert values(unknown)["retina_mean_px"] == pytest.approx(truth, rel=0.03)
    assert values(stated)["retina_mean_um"] == pytest.approx(3.9 * truth, rel=0.03)


@pytest.mark.parametrize(
    ("factor", "severity"),
    [(0.25, "excluded"), (0.5, "warning"), (1, None), (2, "warning"), (3.2, "excluded")],
)
def test_a_spacing_is_checked_against_the_retina(tmp_path, eye, factor, severity):
    found = measured(save_dicom(tmp_path / "a.dcm", eye.bscans[0], (3.9 * factor, 47, 0)))
    assert getattr(flags(found).get("implausible_spacing"), "severity", None) == severity
    assert ("retina_mean_px" in values(found)) == (severity == "excluded")


def test_swapped_spacings_give_no_micrometres(tmp_path, eye):
    Image.fromarray(eye.bscans[0].repeat(6, axis=1)).save(tmp_path / "a.png")
    found = measured(tmp_path / "a.png", axial_um=7.8, lateral_um=3.9)
    assert "swapped" in flags(found)["implausible_spacing"].message
    assert "retina_mean_px" in values(found)


def test_a_field_that_no_scan_has_is_flagged(tmp_path, eye):
    Image.fromarray(eye.bscans[0]).save(tmp_path / "a.png")
    found = measured(tmp_path / "a.png", axial_um=3.9, lateral_um=3.9)
    assert "0.5 mm wide" in flags(found)["implausible_spacing"].message


def test_the_devices_layers_are_offered_as_boundaries(tmp_path, eye):
    outline = eye.lines[:, [ILM, BM]] + np.array([[-3], [2]])
    path = devices.save_vol(tmp_path / "a.vol", eye.bscans, raster(1), outline)
    expected = 3.9 * np.mean(outline[0, 1] - outline[0, 0])
    theirs, ours = values(measured(path, boundaries="device")), values(measured(path))
    assert theirs["retina_mean_um"] == pytest.approx(expected, abs=1)
    assert ours["retina_mean_um"] < expected - 10
    with pytest.raises(InputError, match="holds no layers"):
        measured(devices.save_vol(path, eye.bscans, raster(1)), boundaries="device")


def test_a_sheet_may_say_device_in_place_of_a_file(tmp_path, eye):
    devices.save_vol(tmp_path / "a.vol", eye.bscans, raster(1))
    (tmp_path / "sheet.csv").write_text("sample,path,boundaries\na,a.vol,Device\n")
    sheet = read_sheet(SheetSource(samples="sheet.csv"), LayerVolumes().sheet, base=tmp_path)
    (scan,) = sheet.samples[0].scans
    assert not sheet.problems and scan.values["boundaries"] == "device"
    assert list(LayerVolumes().files(scan)) == ["path.vol"]


@pytest.mark.parametrize(
    "names", [("DICOMDIR", "A/IM0", "B/IM0"), ("a.oct", "a.txt"), ("oct.mhd", "oct.raw")]
)
def test_every_file_of_a_scan_is_watched(tmp_path, names):
    paths = [tmp_path / name for name in names]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert set(LayerVolumes().files(Scan(str(paths[0]), "", {})).values()) == set(map(str, paths))


@pytest.mark.parametrize("name", ["superior-first", "inferior-first"])
def test_the_cases_of_one_eye(cases, name):
    found = values(measured(cases / f"dicom/{name}.dcm"))
    assert found["bscan_um"] == pytest.approx(461.5, abs=0.1)
    inner = found[["etdrs_inner_superior_um", "etdrs_inner_inferior_um"]]
    assert inner.tolist() == pytest.approx([414, 316], rel=0.02)


def test_the_other_cases(cases):
    assert values(measured(cases / "dicom/thin-slices.dcm"))["bscan_um"] == pytest.approx(
        461, abs=1
    )
    # Its first B-scan, the thick one, is on the left of a right eye.
    vertical = values(measured(cases / "dicom/vertical-raster.dcm"))
    inner = vertical[["etdrs_inner_temporal_um", "etdrs_inner_nasal_um"]]
    assert inner.tolist() == pytest.approx([414, 316], rel=0.02)
    for name in ("dicom/radial.dcm", "topcon/radial.fda"):
        assert values(measured(cases / name, bscan_um=461)).filter(regex="mm3|etdrs").empty
    converted = cases / "dicom/placeholder-spacing.dcm"
    assert "retina_mean_px" in values(measured(converted))
    stated = values(measured(converted, axial_um=2, lateral_um=23, bscan_um=47))
    assert stated["retina_mean_um"] == pytest.approx(420, rel=0.03)
