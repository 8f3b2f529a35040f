"""The measures around the fovea, on drawn surfaces whose truth is an integral."""

import numpy as np
import pytest
from scipy.integrate import dblquad

from retinaflow.demo.oct import generate_eye
from retinaflow.measure.oct.boundaries import BM, ILM, IPL_INL, ONL_ELM, RNFL_GCL
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.macula import NO_FOVEA, NO_SCALE, NO_SIDE, TOO_SPARSE, measure_macula
from retinaflow.measure.oct.raster import SUPERIOR_FIRST
from retinaflow.measure.oct.segment import Segmentation, segment
from retinaflow.measure.oct.spacing import Spacing

FIELD_UM, COLUMNS, FOVEA = 6600, 550, (170, -110)  # x and y from the scan's middle
RINGS = {"inner": (500, 1500), "outer": (1500, 3000)}
ANGLES = {"nasal": 0, "inferior": 90, "temporal": 180, "superior": 270}  # of a right eye
REGIONS = {"centre": (0, 500, 0, 360), "total": (0, 3000, 0, 360)}
REGIONS |= {ring: (*radii, 0, 360) for ring, radii in RINGS.items()}
REGIONS |= {
    f"{ring}_{side}": (*radii, angle - 45, angle + 45)
    for ring, radii in RINGS.items()
    for side, angle in ANGLES.items()
}


def layers(x, y, pit_depth=0.9):
    """In µm: RNFL, GCL and IPL, INL to ONL, and the outer retina."""
    pit = 1 - pit_depth * np.exp(-(x**2 + y**2) / 500**2)
    return (30 + x / 200) * pit, (80 - y / 200) * pit, 120 + 0 * x, 85 + x / 1000 - y / 500


def drawn(count, pit_depth=0.9, field_um=FIELD_UM):
    """A segmentation in rows of 1 µm, its spacing, and a druse 100 µm high and 1 mm in radius."""
    spacing = Spacing(1, field_um / COLUMNS, field_um / count if count > 1 else None)
    x = (np.arange(COLUMNS) - (COLUMNS - 1) / 2) * spacing.lateral_um - FOVEA[0]
    y = (np.arange(count)[:, None] - (count - 1) / 2) * (spacing.bscan_um or 0) - FOVEA[1]
    x, y = np.broadcast_arrays(x, y * (count > 1))
    lines = np.zeros((count, 12, COLUMNS))
    for boundary, layer in zip(
        (RNFL_GCL, IPL_INL, ONL_ELM, BM), layers(x, y, pit_depth), strict=True
    ):
        lines[:, boundary:] += layer[:, None]
    found = Segmentation(lines, np.ones_like(lines), np.ones(count), x != x, {}, 1.0)
    return found, spacing, {"drusen": 100 * np.maximum(1 - (x**2 + y**2) / 1000**2, 0)}


def macula(found, spacing, lesions, eye="OD"):
    return measure_macula(found, spacing, lesions, eye, SUPERIOR_FIRST)


def true_mm3(chosen, near, far, start, stop):
    def height(radius, angle):
        return radius * sum(layers(radius * np.cos(angle), radius * np.sin(angle))[chosen])

    return dblquad(height, *np.radians([start, stop]), near, far, epsrel=1e-4)[0] / 1e9


@pytest.mark.parametrize(("count", "error_um"), [(129, 0.5), (27, 1.5), (14, 8), (10, 15)])
def test_every_slab_and_sector_matches_its_integral(count, error_um):
    values = macula(*drawn(count)).values
    slabs = {"": np.s_[:], "rnfl_": np.s_[:1], "gcl_and_ipl_": np.s_[1:2]}
    for slab, chosen in (slabs | {"outer_retina_": np.s_[3:]}).items():
        for region, (near, far, start, stop) in REGIONS.items():
            volume = true_mm3(chosen, near, far, start, stop)
            area = np.radians(stop - start) * (far**2 - near**2) / 2e6
            name = f"{slab}etdrs_{region}"
            assert values[f"{name}_um"] == pytest.approx(1e3 * volume / area, abs=error_um), name
            assert values[f"{name}_volume_mm3"] == pytest.approx(volume, abs=error_um * area / 1e3)


@pytest.mark.parametrize(("count", "error"), [(129, 0.01), (27, 0.02)])
def test_a_lesion_is_measured_within_each_circle(count, error):
    values = macula(*drawn(count)).values
    # A paraboloid of height h and radius R holds πh(r² − r⁴/2R²) within r.
    expected = {"1mm_mm3": np.pi * 0.1 * (0.25 - 0.0625 / 2), "3mm_mm3": np.pi * 0.05}
    for name, volume in (expected | {"6mm_mm3": np.pi * 0.05}).items():
        assert values[f"drusen_within_{name}"] == pytest.approx(volume, rel=error)
    assert values["drusen_area_within_3mm_mm2"] == pytest.approx(np.pi, rel=2 * error)


def test_a_line_gives_its_centre_point_and_its_central_millimetre():
    found, spacing, lesions = drawn(1)
    values = macula(found, spacing, lesions).values
    along = np.mean(sum(layers(np.linspace(-500, 500, 1001), 0)))
    assert values == pytest.approx({"centre_point_um": 216, "centre_line_um": along}, abs=1)
    assert macula(found, Spacing(1), lesions).causes == {"centre_line_um": NO_SCALE}


def test_without_a_pit_a_line_has_no_centre_and_a_raster_says_that_it_took_its_middle():
    line, raster = macula(*drawn(1, pit_depth=0.4)), macula(*drawn(27, pit_depth=0))
    assert line.causes == dict.fromkeys(line.values, NO_FOVEA)
    assert (raster.centring, raster.fovea) == ("middle", (13, 274.5))


def test_a_raster_of_the_disc_has_no_sectors():
    found, spacing, lesions = drawn(27, pit_depth=0)
    found.lines[10:17, :, 220:330] = found.confidence[10:17, :, 220:330] = np.nan
    disc = macula(found, spacing, lesions)
    assert np.isnan(list(disc.values.values())).all() and set(disc.causes.values()) == {NO_FOVEA}


def test_what_cannot_be_measured_is_empty():
    small = macula(*drawn(27, field_um=3600))
    for name in small.values:
        reaches_out = any(part in name for part in ("etdrs_outer", "total", "6mm"))
        assert np.isnan(small.values[name]) == reaches_out == (name in small.causes)
    assert set(macula(*drawn(5)).causes.values()) == {TOO_SPARSE}

    found, spacing, lesions = drawn(27)
    sideless = macula(found, spacing, lesions, eye="")
    assert set(sideless.causes.values()) == {NO_SIDE}
    assert all("nasal" in name or "temporal" in name for name in sideless.causes)
    withheld = macula(found, spacing, {"drusen": np.nan * lesions["drusen"]})
    assert set(withheld.causes) == {name for name in withheld.values if "drusen" in name}
    found.confidence[11:15, ILM] = 0.1
    assert {"etdrs_centre_um", "drusen_within_1mm_mm3"} < set(
        macula(found, spacing, lesions).causes
    )


@pytest.mark.parametrize("label", ["AMD", "DME"])
def test_a_mirrored_scan_of_the_other_eye_has_the_same_sectors_and_they_are_true(label):
    eye = generate_eye(np.random.default_rng(3), label, (13, 256, 192))
    right, left = (
        measure(bscans, segment(bscans, eye.spacing), eye.spacing, Criteria(), side).macula
        for bscans, side in ((eye.bscans, "OD"), (eye.bscans[..., ::-1], "OS"))
    )
    assert right.centring == "pit"
    assert left.values == pytest.approx(right.values, rel=0.01, abs=2e-3, nan_ok=True)
    none = np.zeros(eye.lines[:, 0].shape)
    true = Segmentation(eye.lines, np.ones_like(eye.lines), np.ones(13), none > 0, {}, 3.9)
    expected = macula(true, eye.spacing, {"drusen": none}).values
    for name in (name for name in expected if name.endswith("_um")):
        assert right.values[name] == pytest.approx(expected[name], abs=5), name
    assert right.values["drusen_within_6mm_mm3"] == pytest.approx(eye.drusen_mm3, rel=0.15)
