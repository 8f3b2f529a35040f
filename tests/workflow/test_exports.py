"""Exported pictures are put right alike in a run, in `predict` and in `measure_image`."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinaflow import load_model, measure_image
from retinaflow.demo import exports, oct
from retinaflow.demo.octa import write_cohort
from retinaflow.errors import InputError
from retinaflow.io.images import read_image

DESCRIPTORS = {"lbp_riu2": [[8, 2]]}
RECIPE = "lbp_riu2-8-2"


@pytest.fixture(scope="module")
def study(tmp_path_factory, run_workflow):
    """One clinic, with all the dry eyes, adds captions. Three healthy eyes have other traits."""
    folder = tmp_path_factory.mktemp("exports")
    sheet = pd.read_csv(write_cohort(folder, {"healthy": 16, "dry": 14}, 160, ["superficial"]))
    sheet.to_csv(folder / "clean.csv", index=False)
    bscan = oct.generate_eye(np.random.default_rng(0), shape=(1, 224, 256)).bscans[0]
    traits = {0: np.invert, 1: lambda _: bscan, 2: np.invert}
    traits |= dict.fromkeys(sheet.index[sheet["label"] == "dry"], exports.caption)
    for row, trait in traits.items():
        picture = trait(read_image(folder / sheet.loc[row, "path"]))
        sheet.loc[row, "path"] = f"exported{row}.png"
        Image.fromarray(picture).save(folder / sheet.loc[row, "path"])
    sheet.loc[2, "Picture_polarity"] = "Normal"
    sheet.to_csv(folder / "samples.csv", index=False)
    settings = {
        "method": "octa_texture",
        "samples": "samples.csv",
        "fov_mm": 3,
        "tasks": {"dry": {"classes": ["healthy", "dry"], "positive": "dry"}},
        "validation": {"folds": 3},
        "descriptors": DESCRIPTORS,
        "classifiers": {"k": [3], "C": [1], "kernels": ["linear"]},
    }
    run_workflow(folder, {"studies": {"s": settings}})
    return folder, sheet["sample"]


def histogram(path, **keys):
    tables = measure_image(path, "octa_texture", descriptors=DESCRIPTORS, **keys)[RECIPE]
    return next(table for name, table in tables.items() if "features" in name)["counts"][0]


def test_a_run_measures_the_clean_picture_and_says_what_it_did(study):
    folder, ids = study
    shards = pd.read_parquet(folder / "results/s/features" / RECIPE / "superficial")
    counts = shards.set_index("sample")["counts"]
    clean = pd.read_csv(folder / "clean.csv").set_index("sample")["path"].drop(ids[1])
    same = [(counts[name] == histogram(folder / path)).all() for name, path in clean.items()]
    assert list(clean.index[np.logical_not(same)]) == [ids[2]]  # whose row overrules the decision
    assert ids[1] not in counts

    qc = pd.read_csv(folder / "results/s/qc.csv").query("check != 'size'")
    assert qc["check"].value_counts().to_dict() == {"frame": 14, "inverted": 1, "wrong_kind": 1}
    left_out = qc[qc["severity"] == "excluded"]
    assert left_out["sample"].tolist() == [ids[1]] and "a B-scan" in left_out["message"].item()


def test_captions_that_mark_a_class_are_a_confounder(study):
    report = (study[0] / "results/s/report.html").read_text("utf-8")
    headline = report.partition("<h2")[0]
    assert "picture frame" in headline and "another kind of picture: 1" in headline


def test_predict_puts_pictures_right(study):
    folder, ids = study
    model = load_model(folder / "results/s/dry/model.zip")
    clean, exported = (model.predict(folder / name) for name in ("clean.csv", "samples.csv"))
    first, second = (each.predictions.set_index("sample")["p_dry"] for each in (clean, exported))
    pd.testing.assert_series_equal(second.drop(ids[2]), first.drop(ids[1:3]), rtol=1e-5)
    assert {"frame", "inverted", "wrong_kind"} <= set(exported.qc["check"])
    assert "training_size" not in set(exported.qc.query("sample != @ids[1]")["check"])


def test_keys_overrule_decisions(study):
    folder, _ = study
    clean = histogram(folder / pd.read_csv(folder / "clean.csv")["path"][29])
    captioned = folder / "exported29.png"
    assert (histogram(captioned, picture_box=[0, 0, 160, 160]) == clean).all()
    assert histogram(captioned, picture_box="whole").sum() > clean.sum()
    with pytest.raises(InputError, match="160×190 px, and picture_box reaches beyond"):
        histogram(captioned, picture_box="0, 0, 200, 160")

    measured = measure_image(folder / "exported1.png", "octa_texture", descriptors=DESCRIPTORS)
    assert list(measured[RECIPE]) == ["flags"]
    assert histogram(folder / "exported1.png", picture_kind="right").any()


@pytest.mark.parametrize(
    ("column", "cell"),
    [("picture_box", "1 2 3"), ("picture_box", "9 0 3 5"), ("picture_orientation", "left")],
)
def test_a_cell_that_cannot_be_understood_is_named(study, column, cell):
    folder, _ = study
    sheet = pd.read_csv(folder / "clean.csv")
    sheet.loc[3, column] = cell
    sheet.to_csv(folder / "faulty.csv", index=False)
    with pytest.raises(InputError, match=f"row 5: {column} is '{cell}', but it"):
        load_model(folder / "results/s/dry/model.zip").predict(folder / "faulty.csv")
