from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from support.places import MODELS, ROOT

from retinaflow import load_model, measure_image
from retinaflow.demo.octa import write_cohort
from retinaflow.errors import InputError
from retinaflow.io.images import read_grey
from retinaflow.measure.octa.brief_pattern import brief_pairs
from retinaflow.measure.octa.texture import Brief, Lbp
from retinaflow.methods.octa_texture.method import OctaTexture, Settings
from retinaflow.study.cohort import Study
from retinaflow.study.sheet import Sheet

LAYERS = ["choriocapillaris", "outer"]
CLASSES = ["healthy", "dry", "wet"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("texture")
    write_cohort(folder, dict.fromkeys(CLASSES, 14), 192, LAYERS)
    write_cohort(folder / "new", dict.fromkeys(CLASSES, 2), 192, LAYERS, seed=1)
    study = {
        "method": "octa_texture",
        "samples": "samples.csv",
        "tasks": {"amd": {"classes": CLASSES}},
        "validation": {"folds": 4},
        "descriptors": {"lbp_riu2": [[8, 1.5]], "brief": [[5, 8]]},
        "apply": {"new": {"samples": "new/samples.csv", "same_patients": False}},
    }
    named = study | {"classifiers": ["naive_bayes"], "descriptors": {"lbp_riu2": [[4, 1]]}}
    run_workflow(folder, {"studies": {"s": study, "named": named | {"apply": {}}}})
    return folder


def test_classifiers_may_be_named_in_place_of_the_papers_grid(folder):
    board = pd.read_parquet(folder / "results/named/amd/leaderboard.parquet")
    assert sorted(board["layers"]) == ["choriocapillaris", "choriocapillaris + outer", "outer"]
    assert board["auc"].max() > 0.65
    assert "were: Naive Bayes" in (folder / "results/named/report.html").read_text("utf-8")


def test_shards_hold_each_images_histogram(folder):
    paths = pd.read_csv(folder / "samples.csv", dtype=str).set_index(["sample", "layer"])["path"]
    shards = pd.read_parquet(folder / "results/s/features/lbp_riu2-8-1_5/outer")
    assert len(shards) == 42
    for sample, counts in shards.itertuples(index=False):
        image = read_grey(folder / paths[sample, "outer"])
        np.testing.assert_array_equal(counts, Lbp(8, 1.5, riu2=True).histogram(image))


def test_the_whole_matrix_is_scored_and_published_is_its_best(folder):
    board = pd.read_parquet(folder / "results/s/amd/leaderboard.parquet")
    assert board["id"].nunique() == len(board) == 2 * 3 * 2 * 105
    assert board["failed_fits"].sum() == 0
    metrics = pd.read_csv(folder / "results/s/amd/metrics.csv").set_index(["protocol", "metric"])
    assert metrics.loc[("published", "auc"), "value"] == pytest.approx(board["auc"].max(), abs=1e-4)
    assert metrics.loc[("nested", "auc"), "value"] > 0.65


def test_the_report_has_the_papers_tables_and_pictures(folder):
    board = pd.read_parquet(folder / "results/s/amd/leaderboard.parquet")
    best = board.query("variant == 'pca'").groupby("layers")["auc"].max()
    table = pd.read_csv(next(folder.glob("results/s/**/*best_pca.csv"))).set_index("layers")
    assert table["auc"].str[:4].to_dict() == best.map("{:.2f}".format).to_dict()
    page = (folder / "results/s/report.html").read_text("utf-8")
    assert page.count("code maps") >= len(CLASSES)
    for words in ("whole against PCA", "Five metrics", "Explained variance", "histograms of those"):
        assert words in page


def test_the_saved_model_predicts_as_apply_does(folder):
    applied = pd.read_csv(folder / "results/s/amd/applied/new/predictions.csv")
    again = load_model(folder / "results/s/amd/model.zip").predict(folder / "new/samples.csv")
    columns = [f"p_{name}" for name in CLASSES]
    np.testing.assert_allclose(again.predictions[columns], applied[columns], atol=1e-4)


def test_a_model_of_format_1_still_predicts_the_same(tmp_path):
    paths = [MODELS / f"octa_texture-{layer}.png" for layer in LAYERS]
    pd.DataFrame({"sample": "a", "layer": LAYERS, "path": paths}).to_csv(tmp_path / "new.csv")
    found = load_model(MODELS / "octa_texture-1.zip").predict(tmp_path / "new.csv").predictions
    stored = [0.3633, 0.4171, 0.2196]
    assert found.loc[0, ["p_healthy", "p_dry", "p_wet"]].tolist() == pytest.approx(stored, abs=1e-3)


def test_brief_follows_the_seed_and_a_family_left_out_is_not_run():
    path = MODELS / "octa_texture-outer.png"
    measured = measure_image(path, "octa_texture", seed=7, descriptors={"brief": [[5, 8]]})
    assert list(measured) == ["brief-5-8"]
    table = measured["brief-5-8"]["features/image"]
    expected = Brief(5, brief_pairs(5, 8, 7)).histogram(read_grey(path))
    np.testing.assert_array_equal(table["counts"][0], expected)


def test_an_image_smaller_than_a_window_is_refused(tmp_path):
    Image.fromarray(np.eye(8, dtype=np.uint8)).save(tmp_path / "tiny.png")
    with pytest.raises(InputError, match=r"tiny\.png.*window of 9 px"):
        measure_image(tmp_path / "tiny.png", "octa_texture")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"descriptors": {"lbp": [[32, 4]]}}, "16"),
        ({"descriptors": {"lbp": [[8, 0]]}}, "0.5"),
        ({"descriptors": {}}, "at least one"),
        ({"descriptors": {"breif": [[5, 8]]}}, "'brief'"),
        ({"classifiers": {"kernels": ["sigmoid"]}}, "rbf"),
        ({"classifiers": {"gama": [1]}}, "'gamma'"),
        ({"classifiers": {"k": [], "C": []}}, "no classifier"),
        ({"variants": []}, "variants"),
    ],
)
def test_impossible_settings_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        measure_image(MODELS / "octa_texture-outer.png", "octa_texture", **settings)


@pytest.mark.parametrize(
    ("layers", "samples", "given", "words"),
    [
        (40, 50, {}, "500,000 candidates"),
        (4, 10_001, {}, "10,000 samples"),
        (4, 50, {"features": ["extended"]}, "no features but"),
    ],
)
def test_a_study_past_a_limit_is_refused(layers, samples, given, words):
    settings = Settings(method="octa_texture", samples="-", **given)
    sheet = Sheet("", [], tuple(map(str, range(layers))))
    task = SimpleNamespace(name="t", samples=range(samples))
    (problem,) = OctaTexture(Study("s", 0, settings, sheet, [], [], [task], {}, [])).problems()
    assert words in problem.what


def test_the_example_config_shows_the_defaults():
    (study,) = yaml.safe_load((ROOT / "config/octa_texture.yaml").read_text())["studies"].values()
    bare = {key: study[key] for key in ("method", "samples", "tasks")}
    assert Settings(**study).model_dump() == Settings(**bare).model_dump()
