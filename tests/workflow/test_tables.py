"""One run of a table, from the sheet to the predictions of its saved model."""

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from support.clinic import GRADES, clinic_table

from retinaflow import load_model, load_results
from retinaflow.cli.predict import predict_into
from retinaflow.errors import InputError

CONFIG = """\
studies:
  clinic:
    method: table
    samples: clinic.csv
    inputs: [age, hba1c, smoker, "rnfl_*"]
    validation: {folds: 3}
    tasks:
      grade: {classes: [none, mild, severe], ordered: true}
    apply: {new: new.csv}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_workflow):
    folder = tmp_path_factory.mktemp("tables")
    clinic_table(60).to_csv(folder / "clinic.csv", index=False)
    new = clinic_table(12, seed=1, prefix="N")
    new.loc[0, "smoker"] = "formerly"
    new.to_csv(folder / "new.csv", index=False)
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
    predict_into(folder / "by_command", task / "model.zip", folder / "new.csv")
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
