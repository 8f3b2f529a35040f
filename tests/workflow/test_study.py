"""One run of several studies by the sixth method, and all that it must leave behind."""

import re
import shutil
import zipfile
from base64 import b64decode
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from sklearn.metrics import recall_score, roc_auc_score
from support.pictures import SAVED_AGAIN, jpeg

import retinaflow
from retinaflow.cli.predict import predict_into
from retinaflow.cli.run import _headlines
from retinaflow.errors import InputError

pytest_plugins = ["support.browser"]

ILL, WELL = "<script>alert(1)</script>$_$", "=1+1"
CLASSES = {"classes": [WELL, ILL], "positive": ILL}
STUDY = {"method": "brightness", "samples": "Jane Roe's (scans)/s.csv"}
CONFIG = {
    "studies": {
        "main": STUDY
        | {
            "tasks": {
                "plain": CLASSES,
                "strict": CLASSES | {"unit": "patient", "threshold": {"specificity": 1}},
            },
            "covariates": ["age", "sex"],
            "validation": {"folds": 5, "repeats": 2, "permutations": 9},
            "exclude": {"id-70": "blinked, as mrn-3 did"},
            "apply": {"b": {"samples": "b/s.csv", "same_patients": True}},
        },
        "sites": STUDY
        | {
            "tasks": {"biased": CLASSES},
            "columns": {"site": "hospital"},
            "validation": {"leave_out": "hospital"},
        },
        "lossy": {
            "method": "brightness",
            "samples": "lossy/s.csv",
            "path": "{file}.png",
            "columns": {"patient": "Record"},
            "validation": {"folds": 3},
            "tasks": {"some": CLASSES | {"where": {"record": [f"mrn-{n}" for n in range(30)]}}},
        },
    },
    "compare": [["main/plain", "sites/biased"]],
}


def write_eyes(folder, seed, first_patient):
    folder.mkdir()
    rng = np.random.default_rng(seed)
    rows = []
    for n in range(80):
        patient = n // 2
        ill = patient % 2
        pixels = rng.normal(100 + 14 * ill + rng.normal(0, 6), 20, (48, 48))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{n}.png")
        rows.append(
            {
                "sample": {0: "=1+1", 1: "<script>alert(2)</script>"}.get(n, f"id-{n}"),
                "patient": f"mrn-{first_patient + patient}",
                "eye": "RL"[n % 2],
                "label": (WELL, ILL)[ill],
                "path": f"{n}.png",
                "age": 50 + 15 * ill + rng.integers(20),
                "sex": "FM"[patient // 2 % 2],
                "hospital": ("North", "South")[ill if patient > 7 else 1 - ill],
                "name": "Secret Name",
            }
        )
    rows[-1]["label"] = "glaucoma"
    pd.DataFrame(rows).to_csv(folder / "s.csv", index=False)


def write_lossy_eyes(folder):
    """Ten of the task's thirty ill eyes have no file, one is blank, and the rest were JPEGs."""
    write_eyes(folder, 2, 0)
    sheet = pd.read_csv(folder / "s.csv").rename(columns={"patient": "Record"})
    sheet.drop(columns="path").assign(file=range(80)).to_csv(folder / "s.csv", index=False)
    ill = [folder / f"{n}.png" for n in sheet.index[sheet["label"] == ILL]]
    for path in ill:
        Image.fromarray(jpeg(np.array(Image.open(path)), 60)).save(path)
    for path in [*ill[:10], ill[-1]]:
        path.unlink()
    Image.new("L", (48, 48)).save(ill[10])


@pytest.fixture(scope="module")
def results(tmp_path_factory, run_workflow, sixth_method):
    folder = tmp_path_factory.mktemp("étude") / "o'brien [1] (a b)"
    folder.mkdir()
    scans = folder / "Jane Roe's (scans)"
    write_eyes(scans, 0, 0)
    write_eyes(folder / "b", 1, 39)
    shutil.copy(scans / "10.png", scans / "30.png")
    shutil.copy(scans / "12.png", folder / "b" / "12.png")
    write_lossy_eyes(folder / "lossy")
    for n, way in ((40, "larger"), (42, "16 bits"), (44, "darker")):
        again = SAVED_AGAIN[way](np.array(Image.open(scans / f"{n}.png")))
        Image.fromarray(again).save(folder / "b" / f"{n}.png")
    shutil.copy(folder / "b" / "13.png", folder / "b" / "60.png")
    Image.new("L", (48, 48)).save(scans / "50.png")
    Image.open(folder / "b" / "20.png").resize((64, 64)).save(folder / "b" / "20.png")
    Image.open(folder / "b" / "22.png").point(lambda v: v // 4).save(folder / "b" / "22.png")
    run_workflow(folder, CONFIG, source=sixth_method)
    shutil.rmtree(scans)
    return folder / "results"


def tables(results, folder):
    return retinaflow.load_results(results / folder)


def metric(found, name, protocol="nested"):
    return found["metrics"].set_index(["protocol", "metric"]).loc[(protocol, name)]


def test_metrics_follow_from_the_predictions(results):
    found = tables(results, "main/plain")
    rows = found["predictions"].assign(ill=lambda rows: rows["label"] == ILL)
    by_fold = rows.groupby(["repeat", "fold"]).apply(
        lambda fold: pd.Series(
            {
                "auc": roc_auc_score(fold["ill"], fold[f"p_{ILL}"]),
                "pairs": fold["ill"].sum() * (~fold["ill"]).sum(),
            }
        )
    )
    auc = by_fold.groupby("repeat").apply(lambda f: np.average(f["auc"], weights=f["pairs"])).mean()
    assert metric(found, "auc")["value"] == pytest.approx(auc)
    assert auc > 0.85
    sensitivity = recall_score(rows["ill"], rows["predicted"] == ILL)
    assert metric(found, "sensitivity")["value"] == pytest.approx(sensitivity)
    assert metric(found, "auc", "published")["value"] == found["leaderboard"]["auc"].max()
    assert metric(found, "permutation_p")["value"] == 0.1


def test_patients_and_duplicates_share_a_fold_and_the_left_out_are_counted(results):
    found, qc = tables(results, "main/plain"), tables(results, "main")["qc"]
    folds = found["folds"].replace({"patient": {"mrn-15": "mrn-5"}})
    assert (folds.groupby(["repeat", "patient"])["fold"].nunique() == 1).all()
    assert dict(zip(qc["sample"], qc["check"], strict=True)) == {
        "id-10": "duplicate",
        "id-30": "duplicate",
        "id-50": "blank",
        "id-70": "excluded",
    }
    assert found["cohort"].iloc[-1][["patients", "eyes", "samples"]].tolist() == [40, 77, 77]
    flow = tables(results, "main/tables")["plain.flow"]
    assert flow["samples"].tolist() == [80, -1, -1, -1, 77]
    assert "glaucoma" in flow["step"][1]
    assert "Left out: blinked, as … did" in flow["step"].tolist()


def test_losses_are_told_by_class_and_cause(results, monkeypatch):
    told = f"Left out: none of 30 {WELL} samples; 11 of 30 {ILL} samples "
    told += "(no file found: 10, blank picture: 1)."
    monkeypatch.chdir(results.parent)
    assert f"    Warning: {told}" in list(_headlines(["lossy"]))
    page = unescape((results / "lossy/report.html").read_text())
    assert page.count(told) == 4  # with the result and the methods, of classifying and comparing
    assert "we left out 12 (no file found: 11, blank picture: 1)" in page
    flow = tables(results, "lossy/tables")["some.flow"].set_index("step")
    assert flow["samples"].tolist() == [80, -1, -18, -1, -1, -10, 49]
    assert flow.iloc[-3:, 1:].to_numpy().tolist() == [[0, -1], [0, -10], [30, 19]]


def test_compression_that_follows_the_label_is_warned_of(results):
    assert "The JPEG compression alone predicts" in (results / "lossy/report.html").read_text()
    assert "alone predicts" not in (results / "main/report.html").read_text()


def test_unit_and_threshold(results):
    strict = tables(results, "main/strict")
    probabilities = strict["predictions"].groupby(["repeat", "patient"])[f"p_{ILL}"]
    assert (probabilities.nunique() == 1).all()
    assert metric(strict, "specificity")["value"] >= 0.9


def test_each_decision_follows_from_a_threshold_that_is_stated(results):
    page = unescape((results / "main/report.html").read_text())
    for task in ("plain", "strict"):
        rows = tables(results, f"main/{task}")["predictions"]
        assert ((rows[f"p_{ILL}"] > rows["threshold"]) == (rows["predicted"] == ILL)).all()
        assert f"{rows['threshold'].min():.3f} to {rows['threshold'].max():.3f} in valid" in page
    worst = tables(results, "main/tables")["plain.mistakes"].iloc[0]
    assert f"p({ILL}) {worst[f'p_{ILL}']:.3f}, threshold {worst['threshold']:.3f}" in page
    assert "The classifiers were: Logistic regression, Naive Bayes." in page


def test_the_roc_curve_gives_its_auc_and_cases(results):
    found = tables(results, "main/plain")
    svg = unescape((results / "main/figures/plain.roc.svg").read_text())
    assert "AUC {:.2f} ({:.2f} to {:.2f})".format(*metric(found, "auc")) in svg
    assert f"n = {found['cohort']['samples'][0]} {WELL}," in svg


def test_table_one_counts_sex_by_patient_and_subgroups_their_cases(results):
    found = tables(results, "main/tables")
    table = found["plain.cohort"].set_index("Characteristic")
    assert table.loc["Sex: F, n (%)"].tolist() == ["10 (50%)", "10 (50%)", "20 (50%)"]
    assert "Age, mean (SD), by eye" in table.index
    by_sex = found["plain.subgroups"].query("covariate == 'Sex'")
    assert by_sex[[f"n_{WELL}", f"n_{ILL}"]].sum().tolist() == [40, 37]


def test_external_results_are_in_the_headline_the_methods_and_the_last_lines(results, monkeypatch):
    auc = metric(tables(results, "main/plain/applied/b"), "auc", "external")
    monkeypatch.chdir(results.parent)
    told = next(line.strip() for line in _headlines(["main"]) if "External" in line)
    assert "on b (67 samples, 34 patients)" in told
    assert "AUC {:.2f} (95% interval {:.2f} to {:.2f})".format(*auc) in told
    assert (results / "main/report.html").read_text().count(told) == 2
    assert told in (results / "index.html").read_text()


def test_a_site_that_holds_the_disease_is_warned_of(results):
    warning = "The site alone predicts the label"
    assert warning in (results / "sites/report.html").read_text()
    assert warning not in (results / "main/report.html").read_text()
    assert "The covariates alone reach" in (results / "main/report.html").read_text()
    assert tables(results, "sites/biased")["folds"]["fold"].nunique() == 2


def test_apply_flags_and_leaves_out(results):
    found = tables(results, "main/plain/applied/b")
    flagged = found["qc"].groupby("check")["sample"].agg(set)
    assert flagged["in_training"] == {"id-12", "id-40", "id-42", "id-44"}
    by_id, fellows = {"=1+1", "<script>alert(2)</script>"}, {"id-13", "id-41", "id-43", "id-45"}
    through_a_twin = {"id-60", "id-61"}
    assert flagged["same_patient"] == by_id | fellows | through_a_twin
    assert flagged["training_size"] == {"id-20", "id-40"}
    assert "id-22" in flagged["unusual"]
    for name, count in {"samples": 67, "patients": 34, "samples_left_out": 12}.items():
        assert metric(found, name, "external")["value"] == count
    assert "on 67 samples of 34 patients" in (results / "main/report.html").read_text()
    rows = found["predictions"].set_index("sample")
    rows = rows.drop([*flagged["same_patient"], *flagged["in_training"], "id-79"])
    expected = roc_auc_score(rows["label"] == ILL, rows[f"p_{ILL}"])
    assert metric(found, "auc", "external")["value"] == pytest.approx(expected)


def test_python_predicts_the_same_without_the_training_images(results, registered):
    model = retinaflow.load_model(results / "main/plain/model.zip")
    again = model.predict(results.parent / "b/s.csv").predictions
    applied = tables(results, "main/plain/applied/b")["predictions"]
    assert again[f"p_{ILL}"].tolist() == pytest.approx(applied[f"p_{ILL}"].tolist(), abs=1e-12)
    assert again["predicted"].tolist() == applied["predicted"].tolist()


def test_predict_says_what_its_metrics_rest_on(results, registered, tmp_path, capsys):
    model, sheet = results / "main/plain/model.zip", results.parent / "b/s.csv"
    predict_into(tmp_path / "out", model, [sheet], {}, 1)
    printed = capsys.readouterr().out
    assert "on 69 samples of 35 patients. They leave out 10 samples" in printed
    assert "assumed to be new" in printed
    entry = tmp_path / "entry.yaml"
    entry.write_text(yaml.safe_dump({"samples": str(sheet), "same_patients": False}))
    assert retinaflow.load_model(model).predict(entry).assumptions == ()


def test_measure_image(results, registered):
    path = results.parent / "b/3.png"
    measured = retinaflow.measure_image(path, "brightness")["levels"]["features"]
    assert measured["offset"][0] == np.mean(Image.open(path)) - 128


def test_a_damaged_or_newer_model_is_refused(results, registered, tmp_path):
    saved, damaged, newer = results / "main/plain/model.zip", tmp_path / "a.zip", tmp_path / "b.zip"
    damaged.write_bytes(saved.read_bytes()[:500])
    with zipfile.ZipFile(newer, "w") as archive:
        archive.writestr("model.json", '{"format": 3}')
    for path, words in ((damaged, "damaged"), (newer, "newer"), (tmp_path / "c", "no such file")):
        with pytest.raises(InputError, match=words):
            retinaflow.load_model(path)


def test_what_is_mailed_holds_no_id_path_or_unlisted_cell(results):
    with zipfile.ZipFile(results / "main/plain/model.zip") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
        texts = [archive.read("model.json").decode()]
    for pattern in ("**/*.html", "*/tables/*", "*/figures/*"):
        texts += [re.sub(r"base64,[^\"]*", "", file.read_text()) for file in results.glob(pattern)]
    assert len(texts) > 40
    for secret in (
        "id-1",
        "id-70",
        "mrn-",
        "alert(2)",
        "Jane",
        "Secret",
        "North",
        "s.csv",
        "brien",
    ):
        assert not any(re.search(rf"\b{re.escape(secret)}", text) for text in texts), secret
    assert "id-10" in (results / "main/aliases.csv").read_text()


def test_no_cell_is_a_formula(results):
    files = list(results.glob("**/*.csv"))
    assert any("'=1+1" in file.read_text() for file in files)
    for file in files:
        cells = pd.read_csv(file, header=None, dtype=str).stack().dropna()
        assert not cells.str.startswith(("=", "@", "+")).any(), file


def test_pages_open_offline_and_keep_text_as_text(results, browser_page):
    page = browser_page
    for name, words in (("index.html", "paired by patient"), ("main/report.html", "TRIPOD")):
        page.goto((results / name).as_uri())
        assert ILL in page.inner_text("body")
        assert words in page.inner_text("body")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    targets = page.eval_on_selector_all("#contents a", "links => links.map(a => a.hash)")
    assert {page.locator(target).count() for target in targets} == {1}
    page.click("#contents a >> text=TRIPOD")
    page.click(".bar >> text=Contents")
    assert 0 < page.locator("#contents").bounding_box()["y"] < 100
    page.click("text=All studies")
    assert page.title().startswith("All studies")


def test_a_mailed_report_holds_all_its_tables_and_figures(results, browser_page, tmp_path):
    page = browser_page
    page.goto(Path(shutil.copy(results / "main/report.html", tmp_path)).as_uri())
    links = dict(page.eval_on_selector_all("a", "links => links.map(a => [a.download, a.href])"))
    for file in results.glob("main/tables/*"):
        assert b64decode(links[file.name].partition(",")[2]) == file.read_bytes()
    assert {file.name for file in results.glob("main/figures/*")} < set(links)
    assert page.locator("text=All studies").count() == 0
    assert "" not in page.locator("th").all_text_contents()  # or a paste would shift the headings
