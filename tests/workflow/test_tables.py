"""One run of a table and of its fusion with scans, from the sheets to their models' predictions."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.metrics import cohen_kappa_score
from support.clinic import GRADES, clinic_table

from retinaflow import load_model, load_results
from retinaflow.cli.predict import predict_into
from retinaflow.cli.recalibrate import recalibrate_into
from retinaflow.errors import InputError

CONFIG = """\
studies:
  all:
    method: fusion
    sources: [texture, clinic]
    within_days: 30
    validation: {folds: 3, permutations: 1}
    covariates: [age]
    tasks:
      ill: {classes: {well: none, ill: [mild, severe]}, positive: ill}
    apply:
      each: {sources: {texture: new_scans.csv, clinic: new.csv}}
  clinic:
    method: table
    samples: clinic.csv
    inputs: [age, hba1c, smoker, "rnfl_*"]
    classifiers: [logistic_regression, naive_bayes]
    validation: {folds: 3}
    tasks:
      grade: {classes: [none, mild, severe], ordered: true}
    apply: {new: new.csv, elsewhere: elsewhere.csv}
  texture:
    method: octa_texture
    samples: scans.csv
    descriptors: {lbp_riu2: [[8, 1]]}
    classifiers: [logistic_regression]
"""


def write_scans(folder, table, seed):
    """Noise, which is a little smoother in ill eyes. The sheet has ids of its own and no label."""
    rng, sheet = np.random.default_rng(seed), table[["patient", "eye"]]
    sheet = sheet.assign(sample=[f"scan{seed}-{n}" for n in range(len(sheet))])
    for name, ill in zip(sheet["sample"], table["label"] != "none", strict=True):
        noise = gaussian_filter(rng.normal(size=(48, 48)), rng.normal(0.6 + 0.06 * ill, 0.04))
        Image.fromarray((128 + 50 * noise).clip(0, 255).astype(np.uint8)).save(
            folder / f"{name}.png"
        )
    return sheet.assign(path=sheet["sample"] + ".png", picture_kind="right")


def elsewhere(seed):
    """Another clinic's laboratory reads higher, and its device thinner."""
    table = clinic_table(60, seed, prefix=f"E{seed}")
    return table.assign(hba1c=table["hba1c"] + 2, rnfl_s=table["rnfl_s"] - 10)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("tables")
    table, new = clinic_table(90), clinic_table(12, seed=1, prefix="N")
    new.loc[0, "smoker"] = "formerly"
    scans, new_scans = write_scans(folder, table, seed=0), write_scans(folder, new, seed=1)
    new["date"], new_scans["date"] = "2024-03-01", "2024-03-21"
    scans.loc[20, "path"] = scans.loc[2, "path"]  # P010 has a picture of P001
    new_scans.loc[4, "path"] = scans.loc[0, "path"]  # and N002 one of P000
    elsewhere(seed=2).to_csv(folder / "elsewhere.csv", index=False)
    sheets = {"clinic": table, "new": new, "scans": scans[:-1], "new_scans": new_scans[:-1]}
    together = new.drop(columns="date").merge(new_scans[:-1])
    for name, sheet in (sheets | {"together": together}).items():
        sheet.to_csv(folder / f"{name}.csv", index=False)
    run_workflow(folder, CONFIG)
    return folder


def test_a_table_learns_its_grades_and_scores_them_in_order(folder):
    results = load_results(folder / "results/clinic/grade")
    nested = results["metrics"].query("protocol == 'nested'").set_index("metric")["value"]
    truth, called = (results["predictions"][c].map(GRADES.index) for c in ("label", "predicted"))
    assert nested["auc"] > 0.7
    kappa = cohen_kappa_score(truth, called, weights="quadratic")
    assert nested["weighted_kappa"] == pytest.approx(kappa, abs=1e-4)
    assert nested["off_by_2"] == pytest.approx(((truth - called).abs() == 2).mean(), abs=1e-4)
    report = (folder / "results/clinic/report.html").read_text()
    assert f"weighted kappa is {kappa:.2f}" in report and "own procedure" not in report


def test_the_model_predicts_alike_in_all_three_ways(folder):
    task = folder / "results/clinic/grade"
    predict_into(folder / "by_command", task / "model.zip", [folder / "new.csv"], {}, 1)
    load_model(task / "model.zip").predict(folder / "new.csv").save(folder / "by_python")
    ways = (task / "applied/new", folder / "by_command", folder / "by_python")
    assert len({(way / "predictions.csv").read_text() for way in ways}) == 1
    applied = load_results(ways[0])
    assert applied["predictions"]["flags"][0] == "unknown_level"
    assert "weighted_kappa" in set(applied["metrics"]["metric"])


def test_a_new_sheet_needs_every_input(folder):
    pd.read_csv(folder / "new.csv").drop(columns="hba1c").to_csv(folder / "short.csv", index=False)
    with pytest.raises(InputError, match="has no column 'hba1c'"):
        load_model(folder / "results/clinic/grade/model.zip").predict(folder / "short.csv")


def test_fusion_takes_the_eyes_of_all_sources_and_unites_their_duplicates(folder):
    qc = load_results(folder / "results/all")["qc"].set_index("sample")["check"]
    qc = qc[qc != "motion_lines"]  # of which small pictures of noise have a few
    assert qc.to_dict() == {"P089_OS": "missing_source"} | dict.fromkeys(
        ["scan0-2", "scan0-20"], "duplicate"
    )
    folds = load_results(folder / "results/all/ill")["folds"]
    assert len(folds) == 179
    assert folds.loc[folds["patient"].isin(["P001", "P010"]), "fold"].nunique() == 1
    report = (folder / "results/all/report.html").read_text()
    assert "1 of 120 ill samples (missing source: 1)" in report and "P089" not in report


def test_fusion_gains_from_two_sources_and_says_what_each_adds(folder):
    metrics = load_results(folder / "results/all/ill")["metrics"]
    auc = metrics.query("metric == 'auc'").set_index("protocol")["value"]
    assert auc["nested"] > max(auc["source_clinic"], auc["source_texture"]) > 0.7
    added = pd.read_csv(folder / "results/all/tables/ill.added_by_source.csv").iloc[0]
    assert (added["source"], added["metric"]) == ("clinic", "AUC")
    gain = float(added["difference"].split()[0])
    assert gain == pytest.approx(auc["nested"] - auc["source_texture"], abs=1e-3)
    assert "permutation_p" in set(metrics["metric"])


def test_a_fused_model_predicts_alike_in_all_three_ways(folder):
    task = folder / "results/all/ill"
    (folder / "each.yaml").write_text("sources: {texture: new_scans.csv, clinic: new.csv}")
    predict_into(folder / "fused_by_command", task / "model.zip", [folder / "each.yaml"], {}, 1)
    model = load_model(task / "model.zip")
    model.predict(folder / "each.yaml").save(folder / "fused_by_python")
    ways = (task / "applied/each", folder / "fused_by_command", folder / "fused_by_python")
    assert len({(way / "predictions.csv").read_text() for way in ways}) == 1
    applied = load_results(ways[0])
    predictions, checks = applied["predictions"], applied["qc"].groupby("sample")["check"].agg(set)
    of_one_sheet = model.predict(folder / "together.csv").predictions
    assert list(of_one_sheet["p_ill"]) == pytest.approx(list(predictions["p_ill"]), abs=1e-4)
    assert checks["scan1-0"] >= {"days_apart"}
    assert list(predictions["predicted"] == "ill") == list(
        predictions["p_ill"] > predictions["threshold"]
    )
    assert applied["metrics"].set_index("metric").at["auc", "value"] > 0.7
    assert checks["N011_OS_2024-03-01"] == {"missing_source"}
    assert "in_training" in checks["scan1-4"] and "same_patient" in checks["scan1-5"]


def test_a_sheet_from_elsewhere_is_named_wherever_its_predictions_appear(folder):
    applied = load_results(folder / "results/clinic/grade/applied/elsewhere")
    assert applied["predictions"]["flags"].str.contains("other_source").all()
    for page, times in (("clinic/report.html", 2), ("index.html", 1)):
        text = (folder / "results" / page).read_text()
        assert (text.count("elsewhere: As a whole"), text.count("new: As a whole")) == (times, 0)


def test_recalibration_mends_a_model_for_that_source(folder, capsys):
    old, new = folder / "results/clinic/grade/model.zip", folder / "local.zip"
    recalibrate_into(new, old, folder / "elsewhere.csv")
    assert "120 samples of 60 patients" in capsys.readouterr().out
    elsewhere(seed=3).to_csv(folder / "later.csv", index=False)
    before, after = (load_model(model).predict(folder / "later.csv") for model in (old, new))
    accuracy = [
        each.metrics.set_index("metric").at["accuracy", "value"] for each in (before, after)
    ]
    assert accuracy[1] > accuracy[0] + 0.1
    assert "other_source" not in set(after.qc["check"])
    with pytest.raises(InputError, match="exists already"):
        recalibrate_into(new, old, folder / "elsewhere.csv")
    elsewhere(seed=3)[:16].to_csv(folder / "few.csv", index=False)
    with pytest.raises(InputError, match="none 3, mild 3, severe 2"):
        load_model(old).recalibrate(folder / "few.csv")


def test_the_eyes_that_recalibrated_a_model_cannot_test_it(folder):
    model, metrics = load_model(folder / "results/all/ill/model.zip").recalibrate(
        folder / "together.csv"
    )
    assert metrics.set_index("metric").at["samples_left_out", "value"] == 2
    model.save(folder / "fused_local.zip")
    again = load_model(folder / "fused_local.zip").predict(folder / "together.csv")
    assert again.metrics is None and len(again.predictions) == 23
