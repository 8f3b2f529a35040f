"""On volumes: trace single B-scans in `review`, run, correct the least certain, and run again."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import tifffile
from support.lesions import dice, mask_in
from support.tiny import Project

from retinaflow.demo.oct import generate_eye
from retinaflow.io.tables import read_csv
from retinaflow.measure.drawing import brush_stroke
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.review.session import Session
from retinaflow.study.edits import BrushStroke

CONFIG = """\
studies:
  s: {method: lesion_finder, modality: bscan, samples: s.csv, batch_size: 1, validation: {folds: 3}}
"""
SHAPE = (5, 224, 128)
DAB = {"name": "lesion", "points": [(20, 100)], "radius": (3, 3)}


def session():
    return Session(usable_project(["config.yaml"], reviewed=False))


def number_of(review, sample):
    return [case.sample.id for case in review.cases].index(sample)


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    """e0 and e1 have masks in the sheet, and e2 is painted on one B-scan. e5 is upside down."""
    folder, rng, rows, eyes = tmp_path_factory.mktemp("round"), np.random.default_rng(0), [], {}
    for n in range(6):
        eyes[name := f"e{n}"] = eye = generate_eye(rng, "DME", SHAPE, 4.5)
        bscans = eye.bscans[:, ::-1] if n == 5 else eye.bscans
        tifffile.imwrite(folder / f"{name}.tif", bscans, photometric="minisblack")
        tifffile.imwrite(folder / f"{name}_mask.tif", np.uint8(eye.cysts), photometric="minisblack")
        row = {"sample": name, "patient": name, "path": f"{name}.tif", **eye.spacing._asdict()}
        rows.append(row | {"mask": f"{name}_mask.tif" if n < 2 else ""})
    pd.DataFrame(rows).to_csv(folder / "s.csv", index=False)
    (folder / "config.yaml").write_text(CONFIG)
    project, seen = Project(folder), {"eyes": eyes, "folder": folder}

    with chdir(folder):
        review = session()
        for x in np.flatnonzero(eyes["e2"].cysts[2].any(axis=0)):
            ends = [(x, y) for y in np.flatnonzero(eyes["e2"].cysts[2, :, x])[[0, -1]]]
            keys = DAB | {"points": ends, "radius": (0.4, 0.4)}
            review.add(number_of(review, "e2"), BrushStroke(kind="paint", picture="2", **keys))
        project.run()
        seen["first"] = read_csv(folder / "results/s/pictures.csv")
        seen["masks"] = pd.read_parquet(folder / "results/s/masks")
        seen["values"] = read_csv(folder / "results/s/measurements.csv").set_index("sample")

        review = session()
        seen["order"] = [case.sample.id for case in review.cases]
        seen["shown"] = review.view(number := number_of(review, "e5"))
        seen["picture"] = name = seen["shown"].pictures[seen["shown"].first].name
        review.add(number, BrushStroke(kind="paint", picture=name, **DAB))
        review.undo(number, 2)
        seen["undone"] = review.review(number).actions
        review.add(number, BrushStroke(kind="paint", picture=name, **DAB))
        review.add(number, BrushStroke(kind="erase", picture="2", **DAB | {"points": [(5, 5)]}))
        seen["jobs"] = project.run()
        seen["after"] = session().view(number_of(session(), "e5"))
    return seen


def test_untraced_volumes_are_outlined_in_their_own_pixels_and_measured(rounds):
    for name, way in (("e3", 1), ("e4", 1), ("e5", -1)):
        eye = rounds["eyes"][name]
        found = np.stack([mask_in(rounds["masks"], name, str(n), SHAPE[1:]) for n in range(5)])
        assert dice(found[:, ::way], eye.cysts) > 0.7
        volume = rounds["values"].at[name, "lesion_volume_mm3"]
        assert volume == pytest.approx(found.sum() * np.prod(eye.spacing) / 1e9)
        assert volume == pytest.approx(eye.fluid_mm3, rel=0.4)


def test_painting_one_bscan_leaves_the_others_untraced(rounds):
    own = rounds["first"].query("sample == 'e2'")
    assert own["tracing"].fillna("").tolist() == ["", "", "drawn", "", ""]
    assert own["traced_px"].notna().tolist() == [False, False, True, False, False]
    assert own["dice"].iloc[2] > 0.8


def test_review_opens_the_least_certain_first_with_its_outline(rounds):
    untraced = rounds["first"][rounds["first"]["tracing"].isna()]
    ranked = untraced.sort_values("uncertainty", ascending=False).drop_duplicates("sample")
    assert rounds["order"][:4] == ranked["sample"].tolist()
    assert rounds["picture"] == str(ranked.set_index("sample").at["e5", "picture"])
    for picture in rounds["shown"].pictures:
        outline = mask_in(rounds["masks"], "e5", picture.name, SHAPE[1:])
        assert (picture.masks["lesion"] == outline).all()


def test_a_correction_keeps_the_outline_that_it_began_with(rounds):
    name, folder = rounds["picture"], rounds["folder"]
    after = {picture.name: picture.masks["lesion"] for picture in rounds["after"].pictures}
    dab = brush_stroke(DAB["points"], DAB["radius"], SHAPE[1:])
    traced = read_csv(folder / "results/s/pictures.csv").query("sample == 'e5'")["traced_px"]
    for each in {name, "2"}:
        expected = mask_in(rounds["masks"], "e5", each, SHAPE[1:]) | (dab & (each == name))
        assert (after[each] == expected).all()
        assert traced.iloc[int(each)] == expected.sum()
    assert rounds["undone"] == ()


def test_a_corrected_outline_trains_but_is_not_scored(rounds):
    results = rounds["folder"] / "results/s"
    assert set(read_csv(results / "lesion/folds.csv")["sample"]) == {"e0", "e1", "e2", "e5"}
    assert set(read_csv(results / "lesion/predictions.csv")["sample"]) == {"e0", "e1", "e2"}
    assert "corrected outlines trained it" in (results / "report.html").read_text()


def test_only_the_corrected_volume_is_measured_again(rounds):
    assert rounds["jobs"]["measure"] == 1
