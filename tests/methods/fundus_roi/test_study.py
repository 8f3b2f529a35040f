import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from support.places import MODELS

from retinaflow import load_model, load_results
from retinaflow.demo.fundus import LAYOUT, write_eyes
from retinaflow.errors import InputError
from retinaflow.io.bundles import Bundles

QUICK = {
    "method": "fundus_roi",
    "features": "extended",
    "validation": {"folds": 3},
    "nested": {"rounds": 10, "trees": 20},
    "published": {
        "train_percent": [80, 50],
        "repeats": 3,
        "tuning_folds": 2,
        "rounds": 10,
        "trees": 25,
        "features_per_split": [4],
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("fundus")
    write_eyes(folder / "drusen", patients=4)
    write_eyes(folder / "alike", patients=6, difference=False)
    write_eyes(folder / "new", patients=1, seed=1)
    new = {"samples": "new/colour.csv", "same_patients": False}
    studies = {
        "drusen": QUICK | {"samples": "drusen/colour.csv", "apply": {"new": new}},
        "alike": QUICK | {"samples": "alike/spectral.csv", "mosaic": LAYOUT.tolist()},
    }
    studies["part"] = QUICK | {
        "samples": "drusen/colour.csv",
        "published": QUICK["published"] | {"max_rows": 192},
    }
    run_workflow(folder, {"studies": studies, "compare": [["drusen/lesion", "alike/lesion"]]})
    return folder


def auc(folder, study, protocol):
    metrics = pd.read_csv(folder / "results" / study / "lesion" / "metrics.csv")
    return metrics.set_index(["protocol", "metric"]).loc[(protocol, "auc"), "value"]


def test_each_region_is_predicted_once_by_a_model_that_never_saw_its_patient(folder):
    predictions = load_results(folder / "results/drusen/lesion")["predictions"]
    assert predictions.columns[:2].tolist() == ["sample", "region"]
    assert len(predictions) == len(predictions.drop_duplicates(["sample", "region"])) == 8 * 16
    assert (predictions.groupby("patient")["fold"].nunique() == 1).all()
    assert auc(folder, "drusen", "nested") > 0.75


def test_without_a_difference_nested_is_at_chance_while_published_leaks(folder):
    assert auc(folder, "alike", "nested") == pytest.approx(0.5, abs=0.13)  # three standard errors
    assert auc(folder, "alike", "published") > 0.85


def test_the_reported_welch_tests_match_scipy(folder):
    runs = Bundles(folder.glob("results/.work/drusen/analyse/lesion/published-*.zip")).table("runs")
    bayes = runs.query("classifier == 'naive_bayes' and features == 'both'")
    first, second = (bayes.query(f"train_percent == {share}")["accuracy"] for share in (80, 50))
    table = pd.read_csv(folder / "results/drusen/tables/lesion.published_ratios.csv")
    reported = table.set_index(["classifier", "train_percent"]).loc[("Naive Bayes", 50)]
    assert len(first) == 3
    assert reported["p (accu.)"] == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False)[1]
    )


def test_the_pages_hold_the_papers_figures_and_the_comparison(folder):
    page = (folder / "results/drusen/report.html").read_text("utf-8")
    assert "of the outlined lesions a lesion" in page and "the model found" not in page
    assert "area alone gives AUC 0.500" in page and "The classifiers were: " in page
    worst = pd.read_csv(folder / "results/drusen/tables/lesion.mistakes.csv").iloc[0]
    assert f'alt="{worst["sample"]}, {worst["region"]}\n{worst["label"]}, called' in page
    for name in ("regions", "lesion.out_of_bag", "lesion.importance", "lesion.top_feature"):
        assert (folder / f"results/drusen/figures/{name}.svg").exists()
    assert "on 384 rows of each study" in (folder / "results/index.html").read_text("utf-8")


def test_the_page_says_when_the_papers_protocol_saw_only_some_regions(folder):
    whole, part = (folder / "results" / name / "report.html" for name in ("drusen", "part"))
    assert "makes 384 rows. " in whole.read_text("utf-8")
    assert "makes 192 rows from 64 of the 128 regions" in part.read_text("utf-8")


def test_the_saved_model_scores_the_regions_of_a_new_mask(folder):
    model = load_model(folder / "results/drusen/lesion/model.zip")
    predictions = model.predict(folder / "new/colour.csv").predictions
    applied = pd.read_csv(folder / "results/drusen/lesion/applied/new/predictions.csv")
    assert predictions["region"].tolist() == applied["region"].tolist()
    assert predictions["p_lesion"].tolist() == pytest.approx(applied["p_lesion"].tolist())
    means = predictions.groupby("label")["p_lesion"].mean()
    assert means["lesion"] > means["healthy"] + 0.2


@pytest.mark.parametrize(
    ("pictures", "complaint"),
    [
        (["grey.png"], "the model learnt from bands 3"),
        (["P01-A_colour.png", "grey.png"], "own study"),
    ],
)
def test_pictures_of_another_camera_are_refused(folder, pictures, complaint):
    with Image.open(folder / "new/P01-A_colour.png") as image:
        image.convert("L").save(folder / "new/grey.png")
    sheet = pd.DataFrame({"sample": pictures, "path": pictures, "mask": "P01-A_mask.png"})
    sheet.to_csv(folder / "new/other.csv", index=False)
    with pytest.raises(InputError, match=complaint):
        load_model(folder / "results/drusen/lesion/model.zip").predict(folder / "new/other.csv")


def test_a_model_of_format_1_still_predicts_the_same(tmp_path):
    row = {"sample": ["a"], "path": MODELS / "fundus_roi-eye.png"}
    sheet = pd.DataFrame(row | {"mask": MODELS / "fundus_roi-mask.png"})
    sheet.to_csv(tmp_path / "samples.csv", index=False)
    applied = load_model(MODELS / "fundus_roi-1.zip").predict(tmp_path / "samples.csv")
    lesions = applied.predictions.query("region.str.startswith('lesion')")
    stored = [0.2253, 0.97619, 0.66113, 0.96555, 0.1658, 0.11958]
    assert lesions["p_lesion"].tolist() == pytest.approx(stored, abs=1e-4)
