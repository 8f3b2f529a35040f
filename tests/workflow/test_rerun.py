"""After a change, exactly the jobs that it feeds run again, and give a clean run's bytes."""

import os
import shutil
from collections import Counter

import pandas as pd
import yaml
from PIL import Image, ImageOps
from support.tiny import differing

PAGES = Counter(report=1, index=1)
DRAWING_A_TASK = Counter(draw=3)
REPORT = PAGES + DRAWING_A_TASK + Counter(draw=1)
SEARCH = REPORT + Counter(search=1, evaluate=1)
TASK = SEARCH + Counter(split=1)
ONE_BATCH = TASK + Counter(inspect=1, quality=1, measure_layer=1, publish=1)
DRY = {"classes": ["healthy", "dry"], "positive": "dry"}
WET = {"classes": ["healthy", "wet"], "positive": "wet"}


def rerun(project):
    ran = project.run()
    assert differing(project.results(), project.clean_results()) == []
    return ran


def edit_sheet(project, change, **form):
    path = project.folder / "eyes" / "samples.csv"
    change(pd.read_csv(path, dtype=str)).to_csv(path, index=False, **form)


def test_nothing_that_matters(project):
    config = project.folder / "config.yaml"
    config.write_text("# our study\n" + yaml.safe_dump(yaml.safe_load(config.read_text())))
    edit_sheet(project, lambda rows: rows[::-1], sep=";", encoding="utf-8-sig")
    assert not rerun(project).keys() - REPORT.keys()
    assert not project.run()


def test_a_descriptor_added_and_removed(project, baseline):
    project.configure(descriptors={"lbp_riu2": [[8, 2], [4, 1]]})
    assert rerun(project) == SEARCH + Counter(measure_layer=2, publish=1)
    assert not any("8-2" in log for log in project.logs)

    project.configure(descriptors={"lbp_riu2": [[8, 2]]})
    assert project.run() == REPORT + Counter(evaluate=1, publish=1)
    assert differing(project.results(), baseline.results()) == []


def test_a_task_added_a_label_corrected_and_the_task_removed(project, baseline):
    project.configure(tasks={"dry": DRY, "wet": WET})
    assert project.run() == TASK + DRAWING_A_TASK
    assert not any("dry" in log and not log.startswith("draw") for log in project.logs)
    assert b"Task wet" in project.results()["s/report.html"]

    edit_sheet(project, lambda rows: rows.assign(label=[*rows["label"][:-1], "other"]))
    assert rerun(project) == TASK + DRAWING_A_TASK + Counter(publish=1)
    assert not any("dry" in log and not log.startswith("draw") for log in project.logs)

    project.configure(tasks={"dry": DRY})
    assert project.run() == REPORT
    assert b"Task wet" not in project.results()["s/report.html"]
    assert project.results()["index.html"] == baseline.results()["index.html"]


def test_the_classifier_grid_without_snakemakes_records(project, tmp_path):
    shutil.rmtree(project.folder / ".snakemake")
    project.configure(classifiers={"k": [1, 5], "C": [1], "kernels": ["rbf"]})
    assert "8 jobs would run: search 1, evaluate 1," in project.copy(tmp_path / "c").command(
        "check"
    )
    assert rerun(project) == SEARCH


def test_an_eye_removed_and_added(project, baseline):
    edit_sheet(project, lambda rows: rows[1:])
    assert rerun(project) == ONE_BATCH
    shutil.copy(baseline.folder / "eyes" / "samples.csv", project.folder / "eyes")
    assert project.run() == ONE_BATCH
    assert differing(project.results(), baseline.results()) == []


def test_descriptor_code_edited_and_then_an_image_replaced_by_an_older_file(project, baseline):
    with (project.own_package() / "measure/octa/texture.py").open("a") as code:
        code.write("\n_count = Lbp.histogram\n")
        code.write("Lbp.histogram = lambda lbp, image, *_: _count(lbp, image[4:])\n")
    assert project.run() == SEARCH + Counter(measure_layer=2, publish=1)
    assert "s/dry/predictions.csv" in differing(before := project.results(), baseline.results())

    path = min(project.folder.glob("eyes/*/*.png"))
    ImageOps.invert(Image.open(path)).save(path, compress_level=0)
    os.utime(path, (1e9, 1e9))
    assert rerun(project) == ONE_BATCH
    assert "s/dry/predictions.csv" in differing(project.results(), before)


def test_a_library_upgraded(project):
    project.source = project.folder.parent / "source"
    (release := project.source / "pillow-99.0.dist-info").mkdir(parents=True)
    (release / "METADATA").write_text("Name: pillow\nVersion: 99.0\n")
    assert rerun(project) == ONE_BATCH + Counter(inspect=1, measure_layer=1)
    assert b"99.0" in project.results()["s/report.html"]


def test_report_code_edited(project, baseline):
    with (project.own_package() / "report" / "page.py").open("a") as code:
        code.write("\nEDITED = True\n")
    assert project.run() == PAGES
    assert differing(project.results(), baseline.results()) == []
