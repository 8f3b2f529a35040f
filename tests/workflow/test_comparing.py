"""Whole runs of studies that compare their measurements."""

import re
from collections import Counter

import pandas as pd
import pytest
from support.biomarkers import GRADES, eyes_sheet, write_study
from support.tiny import Project

from retinaflow.biomarkers.questions import cohort_of
from retinaflow.errors import InputError
from retinaflow.io.bundle import write_bundle
from retinaflow.pipeline.jobs.arguments import Publish
from retinaflow.pipeline.jobs.publish import publish
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.study.samples import Flag, Sample, Scan
from retinaflow.study.settings import TaskSettings
from retinaflow.study.tasks import OwnTask, wanted_tasks

TASKS = {
    "grade": {"classes": GRADES, "ordered": True, "classify": False},
    "sight": {"against": "acuity"},
    "model": {"classes": ["none", "severe"], "positive": "severe"},
}
KEYS = {"classifiers": ["naive_bayes"], "validation": {"folds": 3}, "trusted": ["density"]}


def test_tasks_with_and_without_a_classifier_and_a_corrected_sheet(tmp_path):
    project, sheet = Project(tmp_path), eyes_sheet()
    write_study(tmp_path, sheet, None, tasks=TASKS, **KEYS)
    printed = project.command("run", "--cores", "2")
    assert "grade: 1 of 2 measures differ; 60 samples, 60 eyes, 30 patients" in printed
    before = project.results()
    assert [name for name in before if name[:8] == "s/grade/"] == ["s/grade/differences.csv"]
    assert {"s/model/differences.csv", "s/model/model.zip", "s/dictionary.csv"} <= before.keys()
    assert b"1 of 2" in before["index.html"]
    headings = re.findall(r'<h[23] id="c[\d-]+">(.*?)<', before["s/report.html"].decode())
    assert headings[: headings.index("The data")] == [
        *("Task model", "Accuracy", "Other explanations", "Mistakes", "Candidates", "Cohort"),
        *("Differences", "Task grade", "Cohort", "Differences", "Task sight", "Cohort"),
        "Differences",
    ]
    assert b"P0" not in b"".join(content for name, content in before.items() if "/tables/" in name)

    sheet.loc[:1, ["label", "age"]] = "mild", 99
    write_study(tmp_path, sheet, None, tasks={"grade": TASKS["grade"]}, **KEYS)
    assert project.run() == Counter(publish=1, draw=2, report=1, index=1)
    after = project.results()
    assert after["s/grade/differences.csv"] != before["s/grade/differences.csv"]
    assert "s/sight/differences.csv" not in after
    first = pd.read_csv(tmp_path / "results/s/measurements.csv").iloc[0]
    assert (first["label"], first["age"]) == ("mild", 99)


def test_a_method_without_named_measurements_says_so(tmp_path):
    project = Project.create(tmp_path)
    project.configure(tasks={"dry": {"classes": ["healthy", "dry"], "classify": False}})
    project.configure(samples=str(project.folder / "eyes/samples.csv"))
    with pytest.raises(InputError, match="octa_texture has no named measurements"):
        usable_project([project.folder / "config.yaml"])


@pytest.mark.parametrize("gives_values", [False, True])
def test_beside_a_methods_own_task_classes_only_compare(gives_values):
    own = OwnTask("lesion", "mask", gives_values=gives_values)
    samples = [Sample("a", (Scan("a.png", values={"mask": "m.png"}),))]
    tasks = wanted_tasks({"t": TaskSettings(classes=GRADES)}, samples, own)
    expected = {"lesion": True, "t": False} if gives_values else {"t": False}
    assert {name: task.classify for name, task in tasks.items()} == expected
    assert wanted_tasks({}, samples, own) == {}


def test_the_values_that_a_task_found_are_published_and_compared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = eyes_sheet()
    [method] = usable_project([write_study(tmp_path, sheet, TASKS["grade"])]).methods
    flags = pd.DataFrame([Flag("P000OD", "no_lesion", "excluded", "")])
    twins = pd.DataFrame(columns=["sample", "twin", "identical"])
    checks = {"flags": flags[:0], "twins": twins, "pictures": twins[["sample"]]}
    write_bundle(tmp_path / "checks.zip", checks.items())
    found = {"flags": flags, "masks": sheet[["sample"]], "values": sheet[["sample", "density"]]}
    write_bundle(tmp_path / "found.zip", found.items())
    job = Publish(
        [], [], [], "found.parquet", cohort_of(method.study, [], method.study.comparisons)
    )
    publish(job, "checks.zip", [], [], ["found.zip"], qc="results/s/qc.csv", biomarkers="b.zip")
    assert pd.read_csv("results/s/measurements.csv")["density"].equals(sheet["density"])
    assert set(pd.read_csv("results/s/t/differences.csv")["samples"]) == {59}
