import cv2
import numpy as np
import pytest

from retinaflow import measure_image
from retinaflow.demo.octa import generate_eye, spoil
from retinaflow.errors import InputError

EYE = generate_eye("normal", 320, ["superficial"], seed=3)["superficial"]
SHIFTED = np.roll(EYE, (20, -40), axis=(0, 1))


@pytest.fixture
def measure(tmp_path):
    """A picture's measurements, without the layer's name, and the severity of each flag."""

    def run(image, **settings):
        cv2.imwrite(str(tmp_path / "eye.png"), image)
        found = measure_image(tmp_path / "eye.png", "octa_rings", **settings)["rings"]
        row = found["measurements"].iloc[0].rename(lambda name: name.removeprefix("image_"))
        flags = found["flags"].query("check not in ('no_scale', 'no_side')")
        return row, dict(flags[["check", "severity"]].to_numpy())

    return run


def test_the_papers_rings_on_an_image_of_its_size(measure):
    image = cv2.resize(EYE, (1024, 1024))
    row, flags = measure(image)
    radius = np.hypot(*(np.indices(image.shape) - 511.5))
    assert row["75px_ring3_p20"] == np.percentile(image[(radius >= 150) & (radius < 225)], 20)
    assert row["75px_ring7_p90"] == np.percentile(image[(radius >= 450) & (radius < 512)], 90)
    assert (len(row.filter(regex=r"_p\d0$")), flags) == (63, {})


def test_sixteen_bits_measure_as_eight(measure):
    deep = measure(EYE.astype(np.uint16) * 257)[0]
    assert deep.to_numpy() == pytest.approx(measure(EYE)[0].to_numpy(), rel=1e-3)


def test_units_follow_the_field_of_view(measure):
    pixels, mm = measure(EYE)[0], measure(EYE, fov_mm=3)[0]
    assert mm["zone_area_mm2"] == pytest.approx(pixels["zone_area_px2"] * (3 / 320) ** 2)
    density = "75px_ring4_skeleton_density_per_"
    assert mm[density + "mm"] == pytest.approx(pixels[density + "px"] * 320 / 3)


def test_an_off_centre_scan_is_flagged_and_can_be_followed(measure):
    centred, _ = measure(EYE, centre="fovea")
    x, y = centred["fovea_x"] - 40, centred["fovea_y"] + 20
    assert measure(SHIFTED)[1] == {"off_centre": "warning"}
    for settings in ({"centre": "fovea"}, {"fovea_x": x, "fovea_y": y}):
        row, flags = measure(SHIFTED, **settings)
        assert flags == {"off_centre": "note"}
        assert [row["fovea_x"], row["fovea_y"]] == pytest.approx([x, y], abs=1)
        assert row["75px_ring2_p50"] == pytest.approx(centred["75px_ring2_p50"], abs=2)


def test_rings_in_mm_cover_the_same_retina_in_any_field(measure):
    rings = {"width_mm": 0.5, "radius_mm": 1.5}
    whole, _ = measure(EYE, fov_mm=3, rings=rings)
    middle, flags = measure(EYE[40:-40, 40:-40], fov_mm=2.25, rings=rings)
    assert middle["0.5mm_ring2_p70"] == whole["0.5mm_ring2_p70"]
    assert flags == {"rings_cut": "warning", "not_measured": "warning"}
    assert middle.filter(regex="inner_(sup|inf)").isna().any()


def test_a_ring_that_is_mostly_outside_the_image_is_empty(measure):
    row, flags = measure(EYE, fov_mm=3, rings={"width_mm": 0.5, "radius_mm": 2})
    assert flags == {"rings_cut": "warning"}
    assert row.filter(like="ring4").isna().all()
    assert row.filter(like="ring3").notna().all()


@pytest.mark.parametrize(
    ("fault", "place", "checks", "empty"),
    [
        ("blink", 0.46, {"blink"}, "ring1_"),
        ("motion", 0.3, {"motion_lines"}, "$^"),
        ("shadow", 0.5, {"weak_signal"}, "$^"),
        ("weak signal", 0, {"weak_signal", "no_avascular_zone"}, r"^(?!.*_p\d0$)"),
    ],
)
def test_a_fault_is_flagged_and_each_density_is_right_or_empty(
    measure, fault, place, checks, empty
):
    clean, _ = measure(EYE)
    row, flags = measure(spoil(EYE, fault, place))
    assert set(flags) - {"overlay"} == checks
    assert row.filter(regex=empty).isna().all()
    assert row.count() + len(row.filter(regex=empty)) == len(clean)
    assert not ((row - clean).filter(regex="vessel_density$").abs() > 0.02).any()


@pytest.mark.parametrize("seed", range(4))
def test_the_darkness_round_new_vessels_in_the_outer_retina_is_no_artefact(measure, seed):
    row, flags = measure(generate_eye("wet", layers=["outer"], seed=seed)["outer"])
    assert "blink" not in flags
    assert row.filter(regex=r"_p\d0$").notna().all()


def test_a_picture_without_a_zone_says_so(measure):
    row, flags = measure(np.full((64, 64), 9, np.uint8), centre="fovea")
    assert flags == {"no_avascular_zone": "warning", "weak_signal": "warning"}
    assert row[["fovea_x", "zone_area_px2"]].isna().all()
    assert row["75px_ring1_p50"] == 9


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (EYE[:20], {}, "too small or too narrow"),
        (EYE, {"fov_mm": 3000}, "field of view of 1 to 24 mm"),
        (EYE, {"fovea_x": 100}, "Give both"),
        (EYE, {"fovea_x": 100, "fovea_y": 320}, "not a point"),
        (EYE, {"rings": {"width": 50, "width_mm": 1}}, "not both"),
        (EYE, {"rings": {"width_mm": 0.5}}, "field of view"),
        (EYE, {"classifiers": ["xgbost"]}, "Write 'xgboost'"),
        (EYE, {"classifiers": {"knn": {"trees": 3}}}, "knn has no trees"),
        (EYE, {"selection": {"top": 3}}, "no top"),
    ],
)
def test_bad_input_is_refused(measure, image, settings, message):
    with pytest.raises(InputError, match=message):
        measure(image, **settings)
