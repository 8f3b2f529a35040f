import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinaflow.demo.oct import GREY, THICKNESS_UM, generate_eye
from retinaflow.io.volumes import read_volume
from retinaflow.measure.memo import remembering
from retinaflow.measure.oct.boundaries import (
    BM,
    BOUNDARIES,
    ILM,
    IPL_INL,
    IZ_RPE,
    MZ_EZ,
    ONL_ELM,
    OPL_ONL,
    RNFL_GCL,
)
from retinaflow.measure.oct.bruch import settle_bm
from retinaflow.measure.oct.grid import working_images
from retinaflow.measure.oct.quality import DOUBTFUL, TRUSTED
from retinaflow.measure.oct.segment import guess_axial_um, segment
from retinaflow.measure.oct.spacing import Spacing


def eye(label="normal", shape=(3, 256, 256), seed=1, **options):
    return generate_eye(np.random.default_rng(seed), label, shape, **options)


def outline_error(found, lines):
    return np.abs(found.lines - lines)[:, [ILM, BM]].mean()


@pytest.mark.parametrize("label", ["normal", "AMD", "DME"])
def test_thickness_is_within_three_percent(label):
    truth = eye(label, (7, 256, 256))
    found = segment(truth.bscans, truth.spacing)
    for top in (ILM, MZ_EZ, IZ_RPE):
        ours, true = ((lines[:, BM] - lines[:, top]).mean() for lines in (found.lines, truth.lines))
        assert ours == pytest.approx(true, rel=0.03, abs=0.4)
    assert np.abs(found.lines - truth.lines).mean(axis=(0, 2)).max() < 1
    assert found.quality.min() > DOUBTFUL


@pytest.mark.parametrize(("axial_um", "height"), [(1.95, 1024), (2.6, 420), (7.0, 160)])
@pytest.mark.parametrize("known", [True, False])
def test_other_axial_scales(axial_um, height, known):
    truth = eye(shape=(1, height, 400), axial_um=axial_um)
    found = segment(truth.bscans, truth.spacing if known else Spacing())
    assert outline_error(found, truth.lines) * axial_um < 3


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_dim_rnfl_is_not_lost_in_the_layers_under_it(monkeypatch, seed):
    monkeypatch.setattr("retinaflow.demo.oct.THICKNESS_UM", np.r_[12, THICKNESS_UM[1:]])
    monkeypatch.setattr("retinaflow.demo.oct.GREY", np.float32([GREY[0], 135, 125, *GREY[3:]]))
    truth = eye(seed=seed)
    assert (segment(truth.bscans, truth.spacing).lines - truth.lines)[:, RNFL_GCL].max() < 4


def test_edges_are_sought_under_the_pictures_own_grey_curve_only_if_that_is_a_usual_one():
    grey = eye().bscans[0] / 255

    def likeness(picture):
        """How nearly each working image is the picture, but for its brightness and contrast."""
        unclipped = grey > 0.1
        images = working_images(picture, picture.shape)
        return [np.corrcoef(image[unclipped], picture[unclipped])[0, 1] for image in images]

    standard, displayed = likeness(grey**0.55)
    assert displayed > 0.9999 > standard
    standard, displayed = likeness(grey**3)
    assert displayed == standard < 0.99


@pytest.mark.parametrize(("radius", "is_guess"), [(5, True), (25, False)])
def test_bm_is_a_guess_in_a_narrow_dip_but_not_in_an_excavation(radius, is_guess):
    bm = 200 + 12 * np.exp(-(((np.arange(256) - 100) / radius) ** 2))
    _, confidence = settle_bm(bm, np.ones(256), bm - 6, np.zeros(256))
    assert (confidence[97:104] < TRUSTED).tolist() == [is_guess] * 7
    assert min(confidence[:85].min(), confidence[116:].min()) > TRUSTED


def test_a_mirror_image_gets_the_same_scale():
    bscans = eye("AMD", (1, 420, 400), axial_um=2.6).bscans
    assert guess_axial_um(bscans[..., ::-1]) == pytest.approx(guess_axial_um(bscans), rel=1e-5)


def test_a_retina_swollen_to_twice_its_thickness():
    truth = eye("DME", (3, 400, 256), severity=2.4)
    assert (truth.lines[:, BM] - truth.lines[:, ILM]).max() * 3.9 > 640
    assert outline_error(segment(truth.bscans), truth.lines) < 0.6


def test_tilt_a_white_wedge_an_icon_and_sixteen_bits():
    truth = eye()
    drop = np.arange(256) * 0.7
    rows = np.arange(480)[:, None] - drop - 20
    columns = np.tile(np.arange(256, dtype=np.float32), (480, 1))
    tilted = cv2.remap(truth.bscans[1], columns, rows.astype(np.float32), 1, borderValue=255)
    cv2.rectangle(tilted, (15, 300), (55, 335), 230)
    found = segment(tilted[None].astype(np.uint16) * 257)
    assert np.nanmean(np.abs(found.lines - truth.lines[1] - drop - 20)[0, [ILM, BM]]) < 0.6
    assert np.isfinite(found.lines).mean() > 0.95


@pytest.mark.parametrize("kind", ["black", "white", "noise", "ramp", "tiny"])
def test_no_retina_gives_no_boundary(kind):
    noise = np.random.default_rng(0).integers(0, 255, (2, 300, 400))
    bscans = {
        "black": noise * 0,
        "white": noise * 0 + 255,
        "noise": noise,
        "ramp": noise * 0 + np.arange(300)[:, None],
        "tiny": noise[:, :3, :2],
    }[kind]
    found = segment(bscans)
    assert np.isnan(found.lines).all() and not found.quality.any()


def test_boundaries_stop_where_the_retina_does():
    truth = eye()
    truth.bscans[:, :, 200:] = np.random.default_rng(0).normal(22, 9, (3, 256, 56)).clip(0)
    lines = segment(truth.bscans, truth.spacing).lines
    assert np.isnan(lines[..., 206:]).all() and np.isfinite(lines[..., :194]).all()


@pytest.mark.parametrize("signal", [0, 0.1])
def test_close_neighbours_repair_a_ruined_bscan(signal):
    truth = eye(shape=(49, 256, 128))
    bscans, lines = truth.bscans[10:15], truth.lines[10:15]
    bscans[2] = (signal * bscans[2] + np.random.default_rng(0).normal(100, 60, (256, 128))).clip(
        0, 255
    )
    found = segment(bscans, truth.spacing)
    assert found.borrowed.all(axis=1).tolist() == [False, False, True, False, False]
    assert found.quality[2] < DOUBTFUL and not found.readable[2]
    assert np.abs(np.diff(found.lines[2, [ILM, BM]] - lines[2, [ILM, BM]], axis=0)).mean() < 1
    assert not segment(bscans, truth.spacing._replace(bscan_um=500)).borrowed.any()


def test_given_boundaries_are_kept_and_the_others_make_room():
    truth = eye()
    ours = segment(truth.bscans, truth.spacing).lines
    given = np.full_like(ours, np.nan)
    given[1, ILM] = truth.lines[1, ILM] + 12
    given[2, BM, :40] = np.inf
    lines = segment(truth.bscans, truth.spacing, given).lines
    assert np.array_equal(lines[0], ours[0]) and np.array_equal(lines[1, ILM], given[1, ILM])
    assert (np.diff(lines[1], axis=0) >= 0).all()
    assert np.isnan(lines[2, :, :40]).all() and np.isfinite(lines[2, :, 40:]).all()


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(48, 256), st.integers(48, 256), st.integers(0, 80))
def test_boundaries_never_cross_or_leave_the_picture(seed, height, width, noise):
    rng = np.random.default_rng(seed)
    bscans = eye(("AMD", "DME")[seed % 2], (1, 256, 256), seed).bscans[:, -height:, :width]
    lines = segment(bscans + rng.normal(0, noise, bscans.shape)).lines[0]
    assert (np.isnan(lines).any(axis=0) == np.isnan(lines).all(axis=0)).all()
    assert not ((np.diff(lines, axis=0) < 0).any() or (lines < 0).any() or (lines >= height).any())


@pytest.mark.parametrize(
    ("name", "sample", "limit"), [("oct-miami", "subject05", 1.2), ("oct-nr206", "normal3", 2.5)]
)
def test_against_tracings(real_data, name, sample, limit):
    truth = pd.read_parquet(real_data / name / "boundaries.parquet")
    truth = truth[(truth["sample"] == sample) & truth.boundary.isin(BOUNDARIES)]
    lines = segment(read_volume(real_data / name / "bscans" / sample).bscans).lines
    ours = lines[truth.bscan, [BOUNDARIES.index(name) for name in truth.boundary], truth.x]
    assert np.nanmean(np.abs(ours - truth.y.to_numpy())) < limit and np.isnan(ours).mean() < 0.01


def test_a_scan_that_is_mostly_unclear_is_past_trust():
    truth = eye()
    truth.bscans[1:, :, 70:] = np.random.default_rng(0).integers(0, 255, (2, 256, 186))
    found = segment(truth.bscans, truth.spacing)
    assert found.readable.tolist() == [True, False, False] and not found.usable
    assert found.trusted([ILM])[0].all() and not found.trusted([ILM])[1:].any()


def test_boundaries_through_cysts_are_not_trusted():
    truth = eye("DME", (1, 256, 256), severity=1.5)
    middle = np.argmax(truth.lines[0, BM] - truth.lines[0, ILM])
    top, bottom = truth.lines[0, [IPL_INL, ONL_ELM], middle].astype(int)
    cyst = (int(middle), int(top + bottom) // 2), (12, int(bottom - top) // 2 - 2)
    cv2.ellipse(truth.bscans[0], *cyst, 0, 0, 360, 22, -1)
    confidence = segment(truth.bscans, truth.spacing).confidence[0]
    assert confidence[OPL_ONL, middle - 4 : middle + 4].max() < TRUSTED
    assert confidence[[ILM, BM]].min() > TRUSTED and confidence[OPL_ONL, :30].min() > TRUSTED


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    eye = generate_eye(np.random.default_rng(0), "DME", (6, 224, 128))
    results = []
    for threads in (1, 3):
        monkeypatch.setattr("cv2.getNumThreads", lambda threads=threads: threads)
        with remembering(memo := {}):
            found = segment(eye.bscans, eye.spacing)
        results.append((found.lines, found.confidence, sorted(memo)))
    np.testing.assert_equal(*results)
    assert len(memo) == 6
