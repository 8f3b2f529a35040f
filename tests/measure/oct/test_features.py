import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from retinaflow.demo.oct import generate_eye
from retinaflow.measure.oct.boundaries import BM, INL_OPL
from retinaflow.measure.oct.curviness import count_peaks, curviness
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.segment import segment
from retinaflow.measure.oct.spacing import Spacing


def features(eye, spacing=None):
    spacing = spacing or eye.spacing
    return measure(eye.bscans, segment(eye.bscans, spacing), spacing, Criteria(), "OD").values


def generated(label, shape=(9, 256, 256)):
    return generate_eye(np.random.default_rng(7), label, shape)


@pytest.mark.parametrize(
    ("height", "expected"),
    [
        ([10, 12, 14, 16, 18], 0),  # straight
        ([0, 0, 10, 0, 0], 8),  # the line is at 2; only the peak departs by more than 3
        ([0, 10, 0, 10, 0], 48),  # the line is at 4: (4 + 6 + 4 + 6 + 4) × 2 peaks
        ([0, 10, 7, 10, 0], 20),  # the notch is under 5: (5.4 + 4.6 + 4.6 + 5.4) × 1 peak
        ([0, 0, 4, 0, 0], 0),  # departs by 3.2, but is no peak
    ],
)
def test_curviness_worked_by_hand(height, expected):
    bm = np.array([50.0, 53, 51, 58, 60])
    assert curviness(bm - height, bm) == pytest.approx(expected)


@given(st.integers(0, 9999))
def test_peaks_are_those_of_enough_prominence(seed):
    height = np.random.default_rng(seed).normal(0, 3, 60).cumsum()
    assert count_peaks(height, 5) == len(find_peaks(height, prominence=5)[0])


def test_a_healthy_eye_has_no_lesions():
    eye = generated("normal")
    values = features(eye)
    assert values["drusen_mm3"] == values["fluid_mm3"] == values["spots_mm3"] == 0
    true = (eye.lines[:, -1] - eye.lines[:, 0]) * 3.9
    assert values["retina_mean_um"] == pytest.approx(true.mean(), rel=0.01)
    assert values["retina_p70_um"] == pytest.approx(np.percentile(true, 70), rel=0.01)
    assert values["etdrs_centre_um"] < values["etdrs_inner_nasal_um"]


def test_lesion_volumes():
    amd, dme = generated("AMD"), generated("DME")
    assert features(amd)["drusen_mm3"] == pytest.approx(amd.drusen_mm3, rel=0.15)
    assert features(amd)["paper_drusen_mm3"] == pytest.approx(amd.drusen_mm3, rel=0.15)
    values = features(dme)
    assert values["fluid_mm3"] == pytest.approx(dme.fluid_mm3, rel=0.3)
    assert values["spots_mm3"] == pytest.approx(dme.spots_mm3, rel=0.45)


def test_a_layer_is_measured_only_where_its_boundaries_are_trusted():
    eye = generated("normal", (1, 256, 256))
    found = segment(eye.bscans, eye.spacing)
    before = measure(eye.bscans, found, eye.spacing, Criteria())
    assert not before.withheld

    found.lines[:, INL_OPL, :25] += 50
    found.confidence[:, INL_OPL, :25] = 0.1
    few = measure(eye.bscans, found, eye.spacing, Criteria())
    assert few.values["inl_mean_um"] == pytest.approx(before.values["inl_mean_um"], abs=1)

    found.confidence[:, INL_OPL, :100] = 0.1
    many = measure(eye.bscans, found, eye.spacing, Criteria())
    names = ["inl_mean_um", "opl_mean_um", "inl_reflectivity", "opl_reflectivity"]
    assert many.withheld == dict.fromkeys(names, ("INL-OPL",))
    assert {name for name, value in many.values.items() if np.isnan(value)} == set(names)


def test_drusen_on_a_guessed_bm_are_withheld_and_not_zero():
    eye = generated("AMD", (1, 256, 256))
    found = segment(eye.bscans, eye.spacing)
    highest = measure(eye.bscans, found, eye.spacing, Criteria()).drusen[0].argsort()[-60:]
    found.confidence[0, BM, highest] = 0.1
    after = measure(eye.bscans, found, eye.spacing, Criteria())
    assert np.isnan(after.values["drusen_mm2"]) and (0, "drusen") not in after.masks
    assert np.isfinite(after.values["retina_mean_um"])


def test_names_carry_the_units_that_the_spacing_allows():
    eye = generated("AMD", (3, 256, 256))
    axial, lateral, between = eye.spacing
    volume, area, pixels = (
        features(eye),
        features(eye, Spacing(axial, lateral)),
        features(eye, Spacing()),
    )
    assert volume["drusen_mm3"] == pytest.approx(area["drusen_mm2"] * 3 * between / 1e3)
    assert area["drusen_mm2"] == pytest.approx(
        pixels["drusen_px2"] * axial * lateral / 1e6, rel=0.05
    )
    assert area["retina_mean_um"] == pytest.approx(pixels["retina_mean_px"] * axial, rel=0.01)
    assert not [name for name in pixels if name.endswith(("_um", "_mm2", "_mm3"))]
