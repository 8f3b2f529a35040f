import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage import morphology
from support.dictionary import undescribed

from retinaflow import measure_image
from retinaflow.demo import exports
from retinaflow.demo.capillaries import (
    FINE,
    drawn_arterioles,
    drawn_choriocapillaris,
    drawn_network,
)
from retinaflow.demo.octa import generate_eye, spoil, traced_eye
from retinaflow.errors import InputError
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.morphometry import calibre
from retinaflow.measure.octa.skeleton import skeleton_of
from retinaflow.methods.octa_rings.extractors import RingFeatures

EYE = traced_eye("moderate", 1)[0]
CHORIOCAPILLARIS = {"slabs": {"image": "choriocapillaris"}}


@pytest.fixture
def measure(tmp_path):
    """A picture's standard measures, without the layer's name, and its checks."""

    def run(image, **settings):
        cv2.imwrite(str(tmp_path / "eye.png"), image)
        settings = {key: v for key, v in ({"fov_mm": 3, "eye": "OD"} | settings).items() if v}
        found = measure_image(tmp_path / "eye.png", "octa_rings", **settings)["rings"]
        assert undescribed("octa_rings", found["measurements"].columns) == []
        row = found["measurements"].iloc[0].rename(lambda name: name.removeprefix("image_"))
        return row.filter(regex="^(?!75px|fovea_)"), set(found["flags"]["check"])

    return run


@pytest.mark.parametrize(("mesh", "width", "patches"), [(0.08, 0.028, 3), (0.11, 0.035, 1)])
def test_a_drawn_network(measure, mesh, width, patches):
    drawn = drawn_network(mesh, width, patches=patches)
    row, checks = measure(drawn.image)
    assert not checks
    assert row["vessel_density_pct"] == pytest.approx(100 * drawn.cover.mean(), abs=6)
    assert row["skeleton_density_per_mm"] == pytest.approx(drawn.length / 9, rel=0.08)
    forks = drawn.branch_points / drawn.length
    assert row["branch_points_per_mm"] == pytest.approx(forks, rel=0.1)

    cover = drawn.cover[FINE // 2 :: FINE, FINE // 2 :: FINE]
    spaces, _ = ndimage.label(morphology.opening(~cover, morphology.disk(5)))
    zone, areas = spaces == spaces[150, 150], np.bincount(spaces.ravel())[1:] / 1e4
    assert row["zone_area_mm2"] == pytest.approx(zone.sum() / 1e4, rel=0.1)
    dropout = areas[areas > 0.05].sum() - zone.sum() / 1e4
    assert row["nonperfused_area_mm2"] == pytest.approx(dropout, rel=0.1, abs=0.03)
    ring = ~zone & (ndimage.distance_transform_edt(~zone) <= 30)
    assert row["fd300_pct"] == pytest.approx(100 * cover[ring].mean(), abs=7)


@pytest.mark.parametrize(("width", "wave"), [(0.035, 0), (0.04, 0.07), (0.06, 0.05), (0.08, 0.04)])
def test_drawn_arterioles(measure, width, wave):
    drawn = drawn_arterioles(width, wave)
    row, _ = measure(drawn.image, picture_kind="right")
    assert row["calibre_um"] == pytest.approx(1000 * width, abs=7)
    assert row["tortuosity"] == pytest.approx(drawn.tortuosity, abs=0.03)


@pytest.mark.parametrize("share", [0, 0.15, 0.3, 0.6])
def test_drawn_flow_deficits_under_any_grey_curve(measure, share):
    image, _ = drawn_choriocapillaris(share)
    row, checks = measure(image, **CHORIOCAPILLARIS)
    assert checks == {"no_plexus", "no_avascular_zone"}
    assert row["flow_deficits_pct"] == pytest.approx(100 * share + 3, abs=3.5)
    darker, _ = measure((255 * (image / 255) ** 1.2).round().astype(np.uint8), **CHORIOCAPILLARIS)
    assert darker["flow_deficits_pct"] == pytest.approx(row["flow_deficits_pct"], abs=0.5)


def test_a_blink_is_no_flow_deficit_and_a_void_is_no_zone(measure):
    image, _ = drawn_choriocapillaris(0.1)
    clean, _ = measure(image, **CHORIOCAPILLARIS)
    blinked, checks = measure(spoil(image, "blink"), **CHORIOCAPILLARIS)
    assert "blink" in checks
    assert blinked["flow_deficits_pct"] == pytest.approx(clean["flow_deficits_pct"], abs=0.5)
    void, _ = measure(cv2.circle(image.copy(), (150, 150), 28, 25, -1), **CHORIOCAPILLARIS)
    assert void.filter(like="zone").isna().all()
    assert void["centre_flow_deficits_pct"] > clean["centre_flow_deficits_pct"] + 20


@pytest.mark.parametrize(
    ("slab", "names"),
    [
        ("choriocapillaris", ["choriocapillaris", "CC", "Angio_Choriocap", "cc_3x3"]),
        ("other", ["outer", "Outer Retina", "avascular", "ORCC", "choroid", "OPL_BM"]),
        ("plexus", ["superficial", "DCP", "ILM_OPL", "outer plexiform", "image", "ccp"]),
    ],
)
def test_a_slab_is_known_by_its_name(slab, names):
    rings = RingFeatures(layouts={}, unit="width", to_scale=False, centre="image")
    assert {rings.slab(name) for name in names} == {slab}


@pytest.mark.parametrize(("row", "has_zone"), [(60, True), (150, False)])
def test_a_jump_without_a_bright_line_is_flagged_and_spoils_a_zone_that_it_cuts(
    measure, real_data, row, has_zone
):
    image = read_grey(real_data / "octa500-3mm" / "ILM_OPL" / "10301.png")
    values, checks = measure(spoil(image, "jump", row / 304))
    assert checks == {"motion_lines"}
    assert values.filter(like="zone").notna().all() == has_zone


def test_sectors_follow_the_eyes_side(measure):
    image = drawn_network().image.copy()
    # On the right, which is nasal in a right eye
    image[125:175, 215:260] = np.random.default_rng(0).normal(25, 6, (50, 45))
    right, _ = measure(image)
    densities = right.filter(regex="inner_.*_vessel")
    assert densities.idxmin() == "inner_nasal_vessel_density_pct"
    assert densities.mean() == pytest.approx(right["inner_vessel_density_pct"], abs=0.1)
    left, _ = measure(image[:, ::-1], eye="OS")
    pd.testing.assert_series_equal(left, right, rtol=0.003)
    assert measure(image.T)[0][densities.index].idxmin() == "inner_inferior_vessel_density_pct"
    unknown, checks = measure(image, eye=None)
    assert checks == {"no_side"}
    assert list(unknown.index[unknown.isna()]) == list(right.filter(regex="nasal|temporal").index)


def test_a_long_eye_reads_as_the_wider_field_that_it_is(measure):
    long, _ = measure(EYE, axial_length_mm=1.82 + 1.1 * 22.13)
    assert long.pop("magnification") == pytest.approx(1.1)
    pd.testing.assert_series_equal(long, measure(EYE, fov_mm=3.3)[0])
    assert long["zone_area_mm2"] == pytest.approx(1.21 * measure(EYE)[0]["zone_area_mm2"], rel=0.03)
    with pytest.raises(InputError, match="axial_length_mm is '240'"):
        measure(EYE, axial_length_mm=240)


def test_what_needs_a_scale_or_a_wide_field_is_absent_without_one(measure):
    row, checks = measure(EYE, fov_mm=None)
    assert checks == {"no_scale"}
    assert not len(row.filter(regex="inner|fd300|_mm|_um"))
    assert "coarse_pixels" in measure(EYE, fov_mm=6)[1]
    assert not len(measure(EYE)[0].filter(like="outer"))
    wide = np.pad(EYE, 150, "reflect")
    assert measure(wide, fov_mm=6, fovea_x=300, fovea_y=300)[0].filter(like="outer").count() == 10


@pytest.mark.parametrize("fault", ["blink", "shadow", "cross hair"])
def test_missing_pixels_are_no_dropout(measure, fault):
    image = generate_eye("normal", 300, ["superficial"], seed=3)["superficial"]
    clean, _ = measure(image)
    spoilt = exports.cross_hair(image, 2) if fault == "cross hair" else spoil(image, fault)
    row, checks = measure(spoilt)
    assert row["nonperfused_area_mm2"] == pytest.approx(clean["nonperfused_area_mm2"], abs=0.03)
    for name in ("vessel_density_pct", "skeleton_density_per_mm", "fractal_dimension"):
        assert row[name] == pytest.approx(clean[name], rel=0.03)
    assert row.notna().all() or "not_measured" in checks


@pytest.mark.parametrize("colour", [exports.WHITE, exports.GREEN])
def test_a_drawn_line_is_no_motion_line(measure, colour):
    marked = exports.lines(EYE, [((0, 0.2), (1, 0.2))], colour=colour)
    assert measure(marked)[1] == {"overlay"}


def test_vessels_that_a_gap_cuts_along_their_length_have_no_calibre():
    vessels, read = np.zeros((100, 100), bool), np.ones((100, 100), bool)
    vessels[10:90, 40:49] = True
    assert calibre(vessels, skeleton_of(vessels), read) == pytest.approx(9, abs=0.6)
    read[:, 44:60] = False
    assert np.isnan(calibre(vessels & read, skeleton_of(vessels & read), read))


def test_under_noise_all_is_empty_and_nothing_is_zero(measure):
    row, checks = measure(spoil(EYE, "weak signal"))
    assert "weak_signal" in checks
    assert row.isna().all()


def test_real_eyes_with_retinopathy_have_dropout_and_healthy_ones_have_none(measure, real_data):
    def dropout(eye):
        image = read_grey(real_data / "octa500-3mm" / "ILM_OPL" / f"{eye}.png")
        return measure(image)[0]["nonperfused_area_mm2"]

    assert min(map(dropout, (10317, 10335, 10373))) > 0.5
    assert max(map(dropout, (10301, 10322, 10392))) < 0.25
