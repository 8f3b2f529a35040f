"""One small study through the workflow, and a model that an earlier release saved."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support.places import MODELS

from retinaflow import load_model, load_results
from retinaflow.demo.octa import write_cohort
from retinaflow.errors import InputError
from retinaflow.methods.octa_rings import method
from retinaflow.pipeline.plan.project import read_project

LAYERS = ("superficial", "deep")
STUDY = {
    "method": "octa_rings",
    "samples": "eyes/samples.csv",
    "fov_mm": 3,
    "tasks": {"grade": {"classes": ["normal", "mild", "moderate"]}},
    "validation": {"folds": 3},
    "features": "extended",
    "rings": {"width": [200, 256]},
    "centre": "fovea",
    "classifiers": {"knn": None, "extra_trees": {"trees": 20}, "lightgbm": {"rounds": 5}},
    "lime": {"seeds": 2, "samples": 500},
}


def write_eyes(folder):
    write_cohort(folder / "eyes", {"normal": 14, "mild": 12, "moderate": 12}, 160, LAYERS)
    write_cohort(folder / "new", {"normal": 2, "moderate": 2}, 160, LAYERS, seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("rings")
    write_eyes(folder)
    apply = {"new": {"samples": "new/samples.csv", "same_patients": False}}
    run_workflow(folder, {"studies": {"dr": STUDY | {"apply": apply}}})
    return folder


def test_both_protocols_learn_three_grades(folder):
    results = load_results(folder / "results/dr/grade")
    auc = results["metrics"].query("metric == 'auc'").set_index("protocol")["value"]
    assert auc["nested"] > 0.65
    assert auc["published"] > 0.65
    assert len(results["leaderboard"]) == (3 + 2) * 3
    assert len(load_results(folder / "results/dr")["measurements"]) == 38


def test_the_zones_are_in_masks_with_the_areas_that_were_measured(folder):
    runs = pd.read_parquet(folder / "results/dr/masks").query("picture == 'deep'")
    pixels = (runs["bottom"] - runs["top"]).groupby(runs["sample"]).sum()
    table = pd.read_csv(folder / "results/dr/measurements.csv", index_col="sample")
    areas = table["deep_zone_area_mm2"].dropna()
    assert len(areas) > 35
    assert (pixels * (3 / 160) ** 2).tolist() == pytest.approx(areas.tolist(), rel=0.02)


def test_the_explained_votes_are_those_that_made_the_predictions(folder):
    eyes = pd.read_csv(folder / "results/dr/tables/grade.lime_by_eye.csv")
    assert eyes["sample"].nunique() == 38
    assert (eyes["weight"] > 0).all()
    for _, rings in eyes.groupby("sample"):
        assert rings["predicted"].iloc[0] in rings["vote"].mode().tolist()


def test_predictions_hold_the_votes_that_made_them(folder):
    rows = load_results(folder / "results/dr/grade")["predictions"]
    votes = rows.filter(like="vote_ring_")
    assert (votes.count(axis=1) == rows["ring_width"].map({"200px": 3, "256px": 2})).all()
    for name in ("normal", "mild", "moderate"):
        assert (rows[f"votes_{name}"] == (votes == name).sum(axis=1)).all()
    most = rows.filter(like="votes_").max(axis=1)
    assert (votes.eq(rows["predicted"], axis=0).sum(axis=1) == most).all()


def test_the_worst_mistake_is_shown_in_every_layer_and_explained(folder):
    worst = pd.read_csv(folder / "results/dr/tables/grade.mistakes.csv")["sample"][0]
    figure = (folder / "results/dr/figures/grade.mistakes.svg").read_text("utf-8")
    assert all(f"{worst}, {part}<" in figure for part in (*LAYERS, "votes", "weights"))


def test_the_report_shows_the_rings_and_no_id(folder):
    page = (folder / "results/dr/report.html").read_text("utf-8")
    for title in ("Rings and the avascular zone", "Ring by ring", "What the vote rests on"):
        assert title in page
    assert "P0001_O" not in page
    assert "image (deep, superficial) was" in page and "samples: 500" in page


def test_the_saved_model_predicts_what_apply_did(folder):
    applied = pd.read_csv(folder / "results/dr/grade/applied/new/predictions.csv")
    again = load_model(folder / "results/dr/grade/model.zip").predict(folder / "new/samples.csv")
    assert again.predictions["predicted"].tolist() == applied["predicted"].tolist()
    assert again.predictions["p_mild"].tolist() == pytest.approx(applied["p_mild"].tolist())


def test_a_model_of_format_1_opens_and_says_to_refit():
    saved = load_model(MODELS / "octa_rings-1.zip")
    assert saved.model.card.layers == ["deep", "superficial"]
    with pytest.raises(InputError, match="Refit it"):
        saved.predict(MODELS / "octa_rings-eyes" / "samples.csv")


def test_a_model_of_format_2_still_predicts_the_same():
    sheet = MODELS / "octa_rings-eyes" / "samples.csv"
    found = load_model(MODELS / "octa_rings-2.zip").predict(sheet).predictions
    expected = pd.read_csv(sheet).drop_duplicates("sample")
    assert found["p_moderate"].tolist() == pytest.approx(expected["expected"].tolist(), abs=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cnn": "resnet"}, "the extra `cnn`"),
        ({"cnn": {"path": "absent.pth"}}, "no such file of weights"),
        ({"rings": {"width_mm": 0.4}, "fov_mm": None}, "need the field of view"),
        ({"rings": {"width_mm": 0.02}}, "over 64 rings"),
    ],
)
def test_problems_are_found_before_any_work(folder, monkeypatch, settings, message):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(method, "find_spec", lambda name: None)
    study = {key: value for key, value in (STUDY | settings).items() if value}
    Path("bad.yaml").write_text(yaml.safe_dump({"studies": {"dr": study}}))
    assert any(message in str(problem) for problem in read_project(["bad.yaml"]).problems)


@pytest.mark.cnn
def test_the_cnn_stands_beside_the_ensemble(tmp_path, run_workflow):
    write_eyes(tmp_path)
    study = STUDY | {"cnn": {"size": 64, "epochs": 3, "views": 2}}
    run_workflow(tmp_path, {"studies": {"dr": study}})
    auc = load_results(tmp_path / "results/dr/grade")["metrics"].query("metric == 'auc'")
    auc = auc.set_index("protocol")["value"]
    paired = pd.read_csv(tmp_path / "results/dr/tables/grade.cnn_mobilenet_nested.csv").iloc[0]
    difference = float(paired["difference"].lstrip("'").split()[0])
    assert np.isclose(difference, auc["nested"] - auc["cnn_mobilenet"], atol=1e-3)
