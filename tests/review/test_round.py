"""For each method: open, correct, kill the server, reopen, run, and see the changed number."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support.browser import browser  # noqa: F401
from support.reviewing import Reviewer, serving
from support.tiny import Project

from retinaflow.demo import fa, fundus, oct, octa
from retinaflow.demo.angiogram import generate_background
from retinaflow.io.tables import read_csv
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.review.session import Session

CONFIG = """\
studies:
  texture:
    {method: octa_texture, samples: octa/samples.csv, descriptors: {lbp: [[8, 1]]}, tasks: {}}
  rings: {method: octa_rings, samples: octa/samples.csv, fov_mm: 3, tasks: {}}
  layers: {method: oct_layers, samples: oct/samples.csv, tasks: {}}
  regions: {method: fundus_roi, samples: fundus/colour.csv, tasks: {}}
  leakage: {method: fa_leakage, samples: fa/samples.csv, width: 128, boosting: {rounds: 3}}
"""
SQUARE = [(80, 80), (120, 80), (120, 120), (80, 120)]  # 0.6 mm a side


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory, browser):  # noqa: F811
    """The project after the round, and by study what the page showed before and after."""
    folder, rng = tmp_path_factory.mktemp("review"), np.random.default_rng(0)
    octa.write_cohort(folder / "octa", {"normal": 2, "mild": 1}, 200, ["superficial"])
    (folder / "oct").mkdir()
    oct.write_study(folder / "oct", patients=1, shape=(5, 224, 192))
    fundus.write_eyes(folder / "fundus", patients=1)
    fa.write_study(
        folder / "fa", fa.generate_visits(generate_background(192, rng) for _ in range(4))
    )
    (folder / "config.yaml").write_text(CONFIG)
    project, shown = Project(folder), {}
    eyes = list(read_csv(folder / "octa/samples.csv")["sample"])
    sequence = read_csv(folder / "fa/samples.csv")["sample"][0]
    watched = {
        "rings": (eyes[0], "superficial_zone_area_mm2"),
        "layers": ("eye000", "retina_mean_um"),
        "regions": ("P01-A", "lesion_area_px"),
        "leakage": (sequence, "traced_px"),
    }

    def look(study):
        reviewer.open(watched[study][0], study)
        shown.setdefault(study, []).append(reviewer.value(watched[study][1]))

    with serving(project) as address:
        reviewer = Reviewer(browser, address)
        look("rings")
        reviewer.click("o", *SQUARE)
        look("layers")
        reviewer.press("b")
        reviewer.page.select_option("#target", "ILM")
        ilm = reviewer.overlays["lines"]["ILM"]
        reviewer.click("b", *[(x, ilm[x][1] - 10) for x in range(16, 177, 20)])
        look("regions")
        reviewer.drag("p", (100, 100), (130, 100))
        look("leakage")
        reviewer.click("o", *SQUARE)
        reviewer.open(eyes[0], "texture")
        reviewer.drag("x", (19.5, 9.5), (169.5, 129.5))
        reviewer.open(eyes[1], "texture")
        reviewer.press("a")
        reviewer.open(eyes[2], "texture")
        reviewer.press("1")
    with serving(project) as address:
        reviewer = Reviewer(browser, address)
        for study in watched:
            look(study)
            assert "corrected" in reviewer.text("#state")
    shutil.rmtree(folder / "results")
    project.run()
    return folder / "results", watched, shown, eyes


@pytest.mark.parametrize("study", ["rings", "layers", "regions"])
def test_a_run_gives_the_number_that_the_page_showed(reviewed, study):
    results, watched, shown, _ = reviewed
    (sample, name), (before, after) = watched[study], shown[study]
    table = read_csv(results / study / "measurements.csv").set_index("sample")
    assert table.loc[sample, name] == pytest.approx(after, rel=1e-3)
    assert abs(after - before) > 0.005 * before


def test_a_drawn_zone_has_the_area_and_shape_of_its_outline(reviewed):
    results, *_, eyes = reviewed
    row = read_csv(results / "rings/measurements.csv").set_index("sample").loc[eyes[0]]
    assert row["superficial_zone_area_mm2"] == pytest.approx(0.36, rel=0.03)
    assert row["superficial_zone_circularity"] == pytest.approx(np.pi / 4, rel=0.01)


def test_clicked_points_move_the_whole_boundary_between_them(reviewed):
    results, _, shown, _ = reviewed
    # 10 rows of 4.5 µm, over 161 of 192 columns, in one B-scan of five.
    assert np.diff(shown["layers"]) == pytest.approx(45 * 161 / 192 / 5, rel=0.2)
    lines = pd.read_parquet(results / "layers/boundaries").query("sample == 'eye000'")
    by_column = lines.pivot_table("y", ["bscan", "x"], "boundary", observed=True)
    assert by_column.min(axis=1).equals(by_column["ILM"])


def test_a_drawn_tracing_is_what_the_outline_is_scored_on(reviewed):
    results, watched, shown, _ = reviewed
    lesions = read_csv(results / "leakage/lesions.csv").set_index("sample")
    assert shown["leakage"][1] == pytest.approx(1600, rel=0.06)
    assert lesions.loc[watched["leakage"][0], "traced_px"] == pytest.approx(1600, rel=0.1)


def test_the_outline_that_was_found_is_shown_only_with_the_labels(reviewed, monkeypatch):
    results, *_ = reviewed
    monkeypatch.chdir(results.parent)
    sample, corners = next(iter(read_csv(results / "leakage/outlines.csv").groupby("sample")))
    session = Session(usable_project(["config.yaml"], reviewed=False))
    number = [case.sample.id for case in session.cases].index(sample)
    assert not any(picture.lines for picture in session.view(number).pictures)
    session.reveal()
    [line] = [line for picture in session.view(number).pictures for line in picture.lines.values()]
    assert np.nanmax(line, axis=0) == pytest.approx(corners[["x", "y"]].max().to_numpy())


def test_a_crop_and_a_rejection_reach_the_features_and_the_report(reviewed):
    results, *_, eyes = reviewed
    features = pd.read_parquet(next((results / "texture/features").glob("*/superficial")))
    windows = dict(zip(features["sample"], map(sum, features["counts"]), strict=True))
    assert windows == {eyes[0]: 148 * 118, eyes[1]: 198 * 198}
    report = (results / "texture/report.html").read_text()
    assert "Of 3 samples, we reviewed 3 by eye, corrected 1 and rejected 1" in report
    assert "were hidden from the reviewer" in report
    assert "Poor signal" in (results / "texture/qc.csv").read_text()
