"""Each trait on which real eyes failed, on generated scans whose tissues are known."""

import cv2
import numpy as np
import pandas as pd
import pytest

from retinaflow.demo.bscan.picture import generate_bscan
from retinaflow.demo.oct import generate_eye
from retinaflow.io.volumes import read_volume
from retinaflow.measure.oct.boundaries import BM, ILM, IZ_RPE, MZ_EZ
from retinaflow.measure.oct.features import Criteria, measure
from retinaflow.measure.oct.filters import shift_columns
from retinaflow.measure.oct.layers import _on_a_membrane
from retinaflow.measure.oct.lesions import find_elevations, find_fluid
from retinaflow.measure.oct.quality import DOUBTFUL, TRUSTED
from retinaflow.measure.oct.segment import Segmentation, segment
from retinaflow.measure.oct.spacing import Spacing
from retinaflow.measure.oct.tissues import Tissue

SPACING = Spacing(3.9, 24.0)
LESIONS = ["drusen", "detachment", "fluid", "subretinal_fluid"]


def scans(*traits, count=10):
    return [generate_bscan(np.random.default_rng([1, seed]), traits) for seed in range(count)]


def analyse(bscans, spacing=SPACING):
    found = segment(bscans, spacing)
    return found, measure(bscans, found, spacing, Criteria())


def mask_of(bscan, *names, spacing=SPACING):
    found = segment(bscan[None], spacing)
    masks = measure(bscan[None], found, spacing, Criteria()).masks if found.usable else {}
    return np.any([masks.get((0, name), np.zeros(bscan.shape, bool)) for name in names], axis=0)


def dice(ours, theirs):
    return 2 * np.sum(np.logical_and(ours, theirs)) / (np.sum(ours) + np.sum(theirs))


@pytest.mark.parametrize(
    ("trait", "names", "tissue"),
    [
        ("drusen", ["drusen", "detachment"], Tissue.UNDER_RPE),
        ("detachment", ["drusen", "detachment"], Tissue.UNDER_RPE),
        ("subretinal_fluid", ["subretinal_fluid"], Tissue.SUBRETINAL_FLUID),
        ("oedema", ["fluid"], None),
    ],
)
def test_lesions_are_outlined(trait, names, tissue):
    eyes = scans(trait)
    truth = [eye.fluid if tissue is None else eye.tissue == tissue for eye in eyes]
    assert dice([mask_of(eye.bscan, *names) for eye in eyes], truth) > 0.65


@pytest.mark.parametrize(
    "trait",
    [
        *("disc", "hyaloid", "exudates", "traction", "pseudodrusen"),
        *("solid_swelling", "arcade", "thick_membrane", "thin_choroid", "dropouts"),
    ],
)
def test_what_is_no_lesion_is_not_measured_as_one(trait):
    areas = [mask_of(eye.bscan, *LESIONS).sum() * 3.9 * 24 / 1e6 for eye in scans(trait)]
    assert np.mean(areas) < 0.005


@pytest.mark.parametrize(
    "trait", ["drusen", "detachment", "subretinal_material", "disc", "hyaloid", "thick_membrane"]
)
def test_the_outline_is_right_or_is_not_trusted(trait):
    errors, trusted = [], []
    for eye in scans(trait, count=20):
        found = segment(eye.bscan[None], SPACING)
        for boundary, under in ((ILM, Tissue.RNFL), (IZ_RPE, Tissue.RPE), (BM, Tissue.CHOROID)):
            true = (eye.tissue >= under).argmax(axis=0) - 0.5
            present = np.isfinite(found.lines[0, boundary])
            errors += list(np.abs(found.lines[0, boundary] - true)[present])
            trusted += list(found.confidence[0, boundary, present] >= TRUSTED)
    assert np.mean(trusted) > 0.9
    assert np.mean(np.array(errors)[trusted] > 5) < 0.025


def test_a_steep_healthy_retina_has_no_drusen_and_keeps_its_bm():
    sag = 260 * np.linspace(-1, 1, 256) ** 2  # four rows a column at the edges
    errors, areas = [], []
    for eye in scans():
        if not (eye.tissue[-1] == Tissue.CHOROID).all():  # the frame cuts its retina off
            continue
        padded = np.pad(eye.bscan, ((1, 1), (0, 0))).astype(np.float32)
        bscan = shift_columns(padded, sag - 259, 580)
        true = (eye.tissue >= Tissue.CHOROID).argmax(axis=0) - 0.5 + 260 - sag
        found, features = analyse(bscan[None])
        errors.append(np.nanmean(np.abs(found.lines[0, BM] - true)))
        areas.append(features.values["drusen_mm2"] + features.values["detachment_mm2"])
    assert np.mean(errors) < 0.6 and np.max(areas) < 0.005


@pytest.mark.parametrize(
    ("changed", "rows", "aloft"),
    [
        (np.s_[60:90], 130, True),  # a plate of membrane over a whole retina
        (np.s_[60:90], 5, False),  # a macular hole
        (np.s_[:4], 46, False),  # a dive in a dim corner
    ],
)
def test_an_ilm_that_climbs_a_cliff_from_a_whole_retina_is_on_a_membrane(changed, rows, aloft):
    thickness, expected = np.full(120, 80.0), np.zeros(120, bool)
    thickness[changed], expected[changed] = rows, aloft
    assert (_on_a_membrane(200 - thickness, np.full(120, 200.0)) == expected).all()


def test_an_ilm_that_comes_down_from_a_membrane_is_trusted_again():
    thickness = np.repeat([120.0, 190, 60], [50, 30, 40])  # oedema, a membrane and a thin retina
    assert (_on_a_membrane(300 - thickness, np.full(120, 300.0)) == (thickness == 190)).all()


def test_fluid_that_is_undecided_is_withheld_until_someone_decides():
    bscans = generate_eye(np.random.default_rng(0), "normal", (1, 256, 256)).bscans
    found = segment(bscans, SPACING)
    row = int(found.lines[0, MZ_EZ, 128] - found.fluid[0].top) // 2
    found.fluid[0].intraretinal[row - 10 : row - 4, 110:150] = 100
    features = measure(bscans, found, SPACING, Criteria())
    assert features.withheld == {"fluid_mm2": ()} and np.isnan(features.values["fluid_mm2"])
    erased = measure(bscans, found, SPACING, Criteria(), retouch=lambda i, name, mask: mask & False)
    assert erased.values["fluid_mm2"] == 0


def test_doubt_of_fluid_grows_by_degrees_with_its_chance():
    found = segment(generate_eye(np.random.default_rng(0), "normal", (1, 256, 256)).bscans, SPACING)
    row, doubts = int(found.lines[0, MZ_EZ, 128] - found.fluid[0].top) // 2, []
    for chance in range(0, 121, 10):
        found.fluid[0].intraretinal[row - 10 : row - 4, 110:150] = chance
        doubts.append(find_fluid(found, 0, 256, SPACING)[2])
    assert doubts[0] == 0 and doubts[-1] == pytest.approx(12 * 40)
    assert np.diff(doubts).min() >= 0 and np.diff(doubts).max() < 0.15 * doubts[-1]


def test_fluid_in_a_gap_of_the_boundaries_is_not_passed_over():
    eye = generate_eye(np.random.default_rng(0), "DME", (1, 256, 256))
    found, wet = segment(eye.bscans, SPACING), eye.cysts[0].any(axis=0)
    found.lines[..., wet] = found.confidence[..., wet] = np.nan
    assert measure(eye.bscans, found, SPACING, Criteria()).withheld["fluid_mm2"] == ()


def test_a_mirror_image_measures_the_same():
    for eye in scans("drusen", "oedema", "disc", count=3):
        one, other = (analyse(bscan[None])[1].values for bscan in (eye.bscan, eye.bscan[:, ::-1]))
        for name in ["retina_mean_um", *(f"{lesion}_mm2" for lesion in LESIONS)]:
            assert other[name] == pytest.approx(one[name], rel=1e-3, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(("power", "noise"), [(0.83, 0), (1.2, 0), (1, 2)])
def test_grey_curves_and_faint_noise_change_little(power, noise):
    rng = np.random.default_rng(0)
    for label in ("AMD", "DME"):
        bscans = generate_eye(rng, label, (1, 256, 256)).bscans
        changed = 255 * (bscans / 255) ** power + rng.normal(0, noise, bscans.shape)
        before, after = (analyse(each)[1].values for each in (bscans, changed))
        assert after["retina_mean_um"] == pytest.approx(before["retina_mean_um"], abs=3)
        for name in LESIONS:
            assert after[f"{name}_mm2"] == pytest.approx(before[f"{name}_mm2"], rel=0.15, abs=0.005)


def test_a_very_dark_export_keeps_its_boundaries():
    eye = generate_eye(np.random.default_rng(0), "normal", (1, 256, 256))
    found, features = analyse(np.rint(255 * (eye.bscans / 255) ** 2.2))
    assert np.abs(found.lines - eye.lines)[:, [ILM, MZ_EZ, BM]].max() < 1.5
    assert features.values["mz_ez_curviness"] == 0 and not features.masks


def lifted(lift_um, cover_um=45.0):
    """Flat boundaries in rows of 1 µm, with an RPE 25 µm thick that is lifted by this map."""
    lines = np.zeros((len(lift_um), 12, lift_um.shape[1]))
    lines[:, BM] = 900
    lines[:, IZ_RPE] = 875 - lift_um
    lines[:, MZ_EZ] = lines[:, IZ_RPE] - cover_um
    sure, own = np.ones_like(lines), np.zeros(lift_um.shape, bool)
    return Segmentation(lines, sure, np.ones(len(lines)), own, {}, 1.0)


@pytest.mark.parametrize(
    ("height", "width", "cover", "kind"),
    [
        (10, 300, 45, None),
        (60, 300, 45, "drusen"),
        (30, 2000, 45, "drusen"),  # small drusen that have merged
        (80, 1200, 45, "detachment"),
        (250, 600, 45, "detachment"),
        (60, 600, 150, "detachment"),  # under fluid or a membrane
    ],
)
def test_drusen_are_told_from_detachments(height, width, cover, kind):
    lift = np.zeros((1, 600))
    lift[:, 100 : 100 + width // 10] = height
    for name, found in find_elevations(lifted(lift, cover), Spacing(1, 10))._asdict().items():
        assert found == pytest.approx(lift * (name == kind))


def test_the_rim_of_a_detachment_is_no_druse_in_the_bscans_that_graze_it():
    down, across = np.mgrid[-1200:1201:120, -3000:3000:10]
    dome = 180 * np.maximum(1 - (down**2 + across**2) / 900**2, 0)
    druse = 60 * (np.hypot(down, across - 2000) < 150)
    found = find_elevations(lifted(dome + druse), Spacing(1, 10, 120))
    assert found.drusen == pytest.approx(druse, abs=0.1)
    assert found.detachment.sum() == pytest.approx(dome.sum(), rel=0.02)


def test_a_cyst_that_close_neighbours_do_not_show_is_not_counted():
    rng = np.random.default_rng(0)
    eye = generate_eye(rng, "DME", (1, 256, 256))
    dry = generate_eye(rng, "normal", (1, 256, 256)).bscans[0]
    volume = np.stack([dry, dry, eye.bscans[0], dry, dry])
    far, close = (analyse(volume, Spacing(3.9, 23.4, apart))[1] for apart in (250, 20))
    assert (2, "fluid") in far.masks and (2, "fluid") not in close.masks


def real_scan(real_data, source, name):
    """Its boundaries and features, and its lesions in mm² if the scan is 6 mm wide."""
    rows = pd.read_csv(real_data / source / "samples.csv", index_col="sample")
    bscans = read_volume(real_data / source / rows.path[name]).bscans
    found, features = analyse(bscans, Spacing())
    pixel_mm2 = found.axial_um * 6 / bscans.shape[2] / 1e3
    return found, features, {name: features.values[f"{name}_px2"] * pixel_mm2 for name in LESIONS}


def test_what_lies_under_a_real_membrane_is_not_measured_as_fluid(real_data):
    found, features, _ = real_scan(real_data, "oct-octdl", "dme_8143829_1")
    assert found.quality[0] < DOUBTFUL and features.withheld["fluid_px2"] == ("ILM",)


def test_a_real_neovascular_lesion_that_hides_bm_is_not_measured_as_drusen(real_data):
    _, features, _ = real_scan(real_data, "oct-kermany", "CNV-8184974-1")
    assert "BM" in features.withheld["drusen_px2"]


def test_a_real_thin_choroid_is_not_measured_as_drusen(real_data):
    assert not real_scan(real_data, "oct-octdl", "no_6946896_1")[2]["drusen"] > 0.005


def test_a_real_dark_nuclear_layer_is_not_measured_as_fluid(real_data):
    _, features, _ = real_scan(real_data, "oct-noor", "DME_617")
    assert features.withheld["fluid_px2"] == () and (0, "fluid") not in features.masks


@pytest.mark.parametrize("name", ["NORMAL_1088", "NORMAL_1214", "NORMAL_1221"])
def test_real_shadows_beside_the_disc_are_no_cysts(real_data, name):
    assert sum(real_scan(real_data, "oct-noor", name)[2].values()) < 0.005


@pytest.mark.parametrize(
    ("name", "lesion", "least_mm2"),
    [
        ("DRUSEN-9837663-1", "drusen", 0.01),
        ("DRUSEN-9861332-1", "drusen", 0.007),
        ("DRUSEN-9894035-2", "drusen", 0.18),  # only if BM runs under them all
        ("CNV-6652117-1", "detachment", 0.15),
        ("DME-9925591-2", "fluid", 0.05),
    ],
)
def test_real_lesions_are_found_and_named(real_data, name, lesion, least_mm2):
    sizes = real_scan(real_data, "oct-kermany", name)[2]
    assert sizes[lesion] > max(least_mm2, 0.95 * sum(sizes.values()))


def test_real_drusen(real_data):
    folder, spacing = real_data / "oct-bonn-drusen", Spacing(3.872, 11.182, 30)
    traced = pd.read_parquet(folder / "traced.parquet")
    lines = traced.pivot(index=["boundary", "bscan"], columns="x", values="y")
    lift = (lines.loc["BM"] - lines.loc["RPE"]).to_numpy()[40:60] - 6
    features = analyse(read_volume(folder / "bscans").bscans[40:60], spacing)[1]
    assert dice(features.drusen > 0, lift >= 5) > 0.6
    volume = lift[lift >= 5].sum() * np.prod(spacing) / 1e9
    assert features.values["drusen_mm3"] == pytest.approx(volume, rel=0.25)


def test_real_fluid(real_data):
    folder = real_data / "oct-duke-dme"
    bscan, traced = (cv2.imread(str(folder / kind / "d005.png"), 0) for kind in ("images", "fluid"))
    ours = mask_of(bscan, "fluid", "subretinal_fluid", spacing=Spacing(3.87, 11.3))
    assert dice(ours, traced > 0) > 0.75


@pytest.mark.parametrize(
    ("name", "lateral_um", "thickness"),
    [("dark-grey-curve", 11.82, 318), ("reaches-the-disc", 12.1, 293)],
)
def test_real_healthy_exports(cases, name, lateral_um, thickness):
    bscans = read_volume(cases / "oct" / f"{name}.png").bscans
    features = analyse(bscans, Spacing(3.872, lateral_um))[1]
    assert features.values["retina_mean_um"] == pytest.approx(thickness, abs=3)
    assert features.values["mz_ez_curviness"] == 0
    assert [features.values[f"{lesion}_mm2"] for lesion in LESIONS] == [0, 0, 0, 0]
