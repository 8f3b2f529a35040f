"""Exported en-face pictures give the clean ones' values, at the input's coordinates."""

from functools import partial

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.places import MODELS

from retinaflow import load_model, measure_image
from retinaflow.demo import angiogram, exports, fundus, octa
from retinaflow.demo.export_forms import traits
from retinaflow.framework.examining import put_right
from retinaflow.framework.measuring import measure_sample
from retinaflow.io.images import read_image
from retinaflow.measure.fa.quadratic import lattice, move
from retinaflow.methods.fa_leakage.extractors import Angiograms, PixelCourses
from retinaflow.study.samples import Sample, Scan

MARGIN = partial(exports.margin, widths=(30, 11, 7, 20))
SHIFT = np.array([30, 11])
SLAB = octa.generate_eye("healthy", 304, ["superficial"], seed=5)["superficial"]


def saved(path, picture):
    Image.fromarray(picture).save(path)
    return str(path)


def framed(mask):
    return MARGIN(mask.astype(np.uint8) * 255, colour=0)


def rings(path, picture, **cells):
    return measure_image(saved(path, picture), "octa_rings", fov_mm=3, **cells)["rings"]


@pytest.mark.parametrize("fovea", [None, (140.0, 160.0)])
def test_rings_are_the_clean_ones_and_the_fovea_and_zone_are_the_inputs(tmp_path, fovea):
    def cells(shift):
        return dict(zip(("fovea_x", "fovea_y"), fovea + shift, strict=True)) if fovea else {}

    clean = rings(tmp_path / "a.png", SLAB, **cells(0 * SHIFT))
    exported = rings(tmp_path / "b.png", MARGIN(~SLAB), **cells(SHIFT))
    exported["measurements"][["fovea_x", "fovea_y"]] -= SHIFT
    pd.testing.assert_frame_equal(exported["measurements"], clean["measurements"])
    moves = (exported["masks"][key] - clean["masks"][key] for key in ("x", "top", "bottom"))
    assert [set(each) for each in moves] == [{30}, {11}, {11}]


@pytest.mark.parametrize("colour", [exports.WHITE, exports.GREEN])
def test_a_cross_hair_is_no_vessel(tmp_path, colour):
    clean = rings(tmp_path / "a.png", SLAB)["measurements"]
    crossed = rings(tmp_path / "b.png", exports.cross_hair(SLAB, 2, colour))["measurements"]
    for kind, tolerance in (("zone_area", 0.004), ("vessel_density$", 0.02)):
        columns = clean.filter(regex=kind).columns
        assert len(columns)
        np.testing.assert_allclose(crossed[columns], clean[columns], atol=tolerance)


def test_regions_of_a_framed_photograph_are_the_clean_ones(tmp_path):
    eye = fundus.generate_eye(2)

    def regions(name, picture, mask):
        mask = saved(tmp_path / f"{name}-mask.png", mask)
        path = saved(tmp_path / f"{name}.png", picture)
        return measure_image(path, "fundus_roi", mask=mask)["regions"]

    clean = regions("a", eye.colour, eye.lesions)
    exported = regions("b", MARGIN(eye.colour), framed(eye.lesions))
    pd.testing.assert_frame_equal(exported["features"], clean["features"])
    place = ["centre_x", "centre_y"]
    np.testing.assert_allclose(
        exported["regions"][place], clean["regions"][place] + SHIFT, atol=0.11
    )

    y = clean["regions"]["centre_y"][0] / len(eye.colour)
    crossed = regions("c", exports.lines(eye.colour, [((0, y), (1, y))]), eye.lesions)
    assert crossed["regions"]["left_out"][0] == "hidden_region"


@pytest.fixture(scope="module")
def film():
    rng = np.random.default_rng(4)
    return angiogram.film(angiogram.generate_eye(angiogram.generate_background(224, rng), rng), rng)


def test_an_angiograms_mask_and_transforms_are_in_its_files_pixels(tmp_path, film):
    def measured(name, trait, mask):
        scans = [
            Scan(saved(tmp_path / f"{name}{time}.png", trait(frame)), "", {"time_s": str(time)})
            for frame, time in zip(film.frames, film.times, strict=True)
        ]
        scans[film.traced].values["mask"] = saved(tmp_path / f"{name}.png", mask)
        extractor = PixelCourses(growth=False, phases_s=[30, 60, 150, 300], working_width=224)
        return measure_sample(extractor, put_right(Sample("", (*scans[1::2],)), Angiograms()))

    clean, exported = measured("a", np.array, film.mask), measured("b", MARGIN, framed(film.mask))
    for name in ("features", "mask"):
        np.testing.assert_array_equal(exported.arrays[name], clean.arrays[name])
    assert (exported.arrays["origin"] == SHIFT).all()
    [mask] = exported.masks.values()
    assert (mask == (framed(film.mask) > 0)).all()
    points = lattice(film.mask.shape)
    first, second = (
        each.tables["registration"].iloc[-1, 2:].to_numpy(float).reshape(2, 6)
        for each in (clean, exported)
    )
    np.testing.assert_allclose(move(second, points + SHIFT), move(first, points) + SHIFT, atol=0.01)


def test_a_clock_does_not_change_the_lesion(tmp_path, film):
    rows = []
    for frame, time in zip(film.frames, film.times.astype(int), strict=True):
        clocked = exports.writing(frame, f"{time // 60}:{time % 60:02}.0", (0.42, 0.9), 12)
        for name, picture in (("clean", frame), ("clocked", clocked)):
            path = saved(tmp_path / f"{name}{time}.png", picture)
            rows.append({"sample": name, "time_s": time, "path": path})
    pd.DataFrame(rows).to_csv(tmp_path / "samples.csv", index=False)
    applied = load_model(MODELS / "fa_leakage-2.zip").predict(tmp_path / "samples.csv")
    area = applied.predictions.set_index("sample")["area_px"]
    assert area["clean"] == pytest.approx(film.mask.sum(), rel=0.3)
    assert area["clocked"] == pytest.approx(area["clean"], rel=0.03)
    assert applied.qc.query("check == 'overlay'")["sample"].tolist() == ["clocked"]


@pytest.mark.parametrize(
    ("eye", "form"),
    [
        (10335, "cyan grid"),
        (10419, "red cross-hair, JPEG"),
        (10354, "red cross-hair, JPEG"),
        (10313, "grey figures in the fovea"),
        (10421, "writing across the fovea"),
        (10315, "writing across the fovea"),
        (10319, "writing across the fovea"),
    ],
)
def test_a_mark_that_hides_the_zones_wall_gives_no_other_number(tmp_path, real_data, eye, form):
    slab = read_image(real_data / f"octa500-3mm/ILM_OPL/{eye}.png")
    clean = rings(tmp_path / "a.png", slab)["measurements"].filter(like="zone_area").iloc[0, 0]
    tables = rings(tmp_path / "b.png", traits("octa")["overlay", form](slab))
    area = tables["measurements"].filter(like="zone_area").iloc[0, 0]
    assert np.isnan(area) == ("hidden_zone" in set(tables["flags"]["check"]))
    assert np.isnan(area) or area == pytest.approx(clean, rel=0.1)


def test_a_zone_whose_wall_a_tracing_covers_is_left_empty(tmp_path):
    outline = rings(tmp_path / "a.png", SLAB)["zone/image"] * len(SLAB)
    traced = cv2.cvtColor(SLAB, cv2.COLOR_GRAY2RGB)
    cv2.polylines(traced, [outline[:18].astype(np.int32)], False, exports.CYAN, 3)
    tables = rings(tmp_path / "b.png", traced)
    assert "hidden_zone" in set(tables["flags"]["check"])
    assert tables["measurements"].filter(like="zone_area").isna().all(axis=None)
