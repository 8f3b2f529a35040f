import cv2
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from support.dictionary import undescribed
from support.places import MODELS

import retinaflow
from retinaflow.demo.angiogram import generate_background
from retinaflow.demo.fa import generate_visits, write_study
from retinaflow.errors import InputError
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.framework.spec import Source
from retinaflow.io.bundles import Details
from retinaflow.measure.fa.quadratic import lattice, move
from retinaflow.measure.fa.sequence import register_sequence
from retinaflow.methods.fa_leakage import measuring
from retinaflow.methods.fa_leakage.checks import follow_up_problems, sequence_problems
from retinaflow.methods.fa_leakage.extractors import PixelCourses
from retinaflow.methods.fa_leakage.method import Settings
from retinaflow.methods.fa_leakage.model import LesionModel, Pixels, Sequences
from retinaflow.study.samples import Sample, Scan

WIDTH = 224
LEAKING = ["p001", "p003", "p004", "p009"]
RECIPE = PixelCourses(growth=False, phases_s=[30, 60, 150, 300], working_width=192)
CONFIG = """
studies:
  cnv: {method: fa_leakage, samples: all.csv, fov_mm: 11.2, width: 192, apply: {new: new.csv}}
  pairs: {method: fa_leakage, samples: pairs.csv}
"""


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(1)
    backgrounds = [generate_background(WIDTH, rng) for _ in range(10)]
    return {visit.sample: visit for visit in generate_visits(backgrounds, treated=2, seed=1)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, visits, run_workflow):
    """p005 and p010 are clear, p006 lacks late frames, p007 has a stray one, p002 is new."""
    folder = tmp_path_factory.mktemp("fa")
    sheet = pd.read_csv(write_study(folder, visits.values()))
    sheet.loc[(sheet["sample"] == "p006") & sheet["mask"].notna(), "time_s"] = 61
    sheet = sheet[(sheet["sample"] != "p006") | (sheet["time_s"] < 70)]
    sheet.loc[sheet["path"] == "p007/11.png", "path"] = "p008/11.png"
    sheet["time_s"] = [f"{t // 60}:{t % 60:02}" if t > 100 else t for t in sheet["time_s"]]
    sheet = sheet.sample(frac=1, random_state=0)
    sheet[~sheet["patient"].isin(["p002", "p008"])].to_csv(folder / "all.csv", index=False)
    sheet[sheet["patient"] == "p002"].to_csv(folder / "new.csv", index=False)
    (folder / "pairs.csv").write_text(
        "sample,time_s,path\nsame,20,p001/02.png\nsame,500,p001/13.png\n"
        "mixed,20,p002/04.png\nmixed,40,p003/04.png\n"
    )
    run_workflow(folder, CONFIG)
    return folder


def table(folder, name):
    return pd.read_csv(folder / "results" / f"{name}.csv", index_col=0)


def test_registration_is_given_in_the_input_s_pixels_and_in_order_of_time(folder, visits):
    found = table(folder, "cnv/registration").loc["p001"]
    truth = visits["p001"].angiogram
    assert found["time_s"].tolist() == truth.times.tolist()
    points = lattice((100, 100)) + 60
    transforms = zip(found.loc[:, "x0":"y5"].to_numpy(), truth.transforms, strict=True)
    on_the_eye = [move(true, move(ours.reshape(2, 6), points)) for ours, true in transforms]
    assert np.ptp(on_the_eye, axis=0).mean() < 0.5


def test_lesions_are_outlined_and_a_clear_eye_is_not(folder, visits):
    lesions = table(folder, "cnv/lesions")
    for sample in LEAKING:
        assert lesions.loc[sample, "accuracy"] > 0.85
        drawn = visits[sample].angiogram.mask.sum()
        assert lesions.loc[sample, "area_px"] == pytest.approx(drawn, rel=0.15)
    np.testing.assert_allclose(lesions["area_mm2"], lesions["area_px"] * 0.05**2)
    for sample in ("p005", "p010"):
        assert lesions.loc[sample, ["status", "area_px"]].tolist() == ["no lesion", 0]
    assert table(folder, "cnv/outlines").loc["p003", "part"].nunique() == 2


def test_what_cannot_be_assessed_or_scored_is_flagged_and_enters_no_mean(folder):
    lesions, qc = table(folder, "cnv/lesions"), table(folder, "cnv/qc")
    assert lesions.loc["p006", "status"] == "not assessable"
    assert lesions.loc["p006", ["area_px", "accuracy"]].isna().all()
    assert set(qc.loc["p006", "check"]) == {"missing_phase", "not_assessable"}
    assert lesions.loc["p007", "status"] == "lesion"
    assert set(qc.loc["p007", "check"]) == {"registration", "mask_lost"}
    nested = table(folder, "cnv/lesion/metrics").loc["nested"].set_index("metric")["value"]
    expected = lesions.loc[LEAKING, "accuracy"].mean()
    assert nested["accuracy"] == pytest.approx(expected)
    assert "leave out 2 traced sequences" in (folder / "results/cnv/report.html").read_text()


def test_a_patient_and_the_later_visit_are_judged_by_a_model_of_the_others(folder):
    sequences = Sequences(Details(folder.glob("results/.work/cnv/measure/*/*.zip")))
    others = [sequences[name].pixels for name in ("p003", "p004", "p005", "p009", "p010")]
    pixels = Pixels.pooled(others, look_alikes=True)
    settings = Settings(method="fa_leakage", samples="-").outline
    model = LesionModel.of(pixels.boost(8, 0.1), pixels, settings)
    severity, lesion, *_ = model.find(sequences["p001"])
    expected = pytest.approx(severity[lesion].mean())
    assert table(folder, "cnv/lesions").loc["p001", "mean_severity"] == expected
    assert table(folder, "cnv/follow_up").loc["p001_after", "severity_before"] == expected


def test_a_known_fall_in_leakage_is_measured_in_the_study_and_by_the_saved_model(folder):
    in_study = table(folder, "cnv/follow_up").loc["p001_after", "relative_reduction"]
    applied = table(folder, "cnv/lesion/applied/new/predictions")
    assert in_study == pytest.approx(0.6, abs=0.05)
    assert applied.loc["p002_after", "relative_reduction"] == pytest.approx(0.3, abs=0.05)


def test_follow_up_gives_both_areas_and_shows_both_visits(folder):
    visit, lesions = table(folder, "cnv/follow_up").loc["p001_after"], table(folder, "cnv/lesions")
    areas = lesions.loc[["p001", "p001_after"], "area_mm2"].tolist()
    np.testing.assert_equal([visit["area_mm2_before"], visit["area_mm2_after"]], areas)
    figure = (folder / "results/cnv/figures/lesion.follow_up.svg").read_text("utf-8")
    assert figure.count("<image") == 4
    assert f"{areas[0]:.2f} mm²" in figure and "area unknown: faint leak" in figure


def test_a_treated_lesion_that_still_leaks_is_never_given_an_area_of_zero(folder):
    row = table(folder, "cnv/lesions").loc["p001_after"]
    assert row[["status", "doubt"]].tolist() == ["no lesion", "faint leak"]
    assert np.isnan(row["area_px"])


def test_predicting_from_python_equals_apply(folder, tmp_path):
    model = retinaflow.load_model(folder / "results/cnv/lesion/model.zip")
    model.predict(folder / "new.csv").save(tmp_path)
    for name in ("predictions.csv", "metrics.csv"):
        applied = folder / "results/cnv/lesion/applied/new" / name
        assert (tmp_path / name).read_text() == applied.read_text()


def test_a_study_without_masks_is_only_registered(folder):
    ok = table(folder, "pairs/registration")["ok"]
    assert ok.groupby("sample").sum().to_dict() == {"mixed": 1, "same": 2}
    assert not list(folder.glob("results/pairs/lesion*"))
    assert (folder / "results/pairs/report.html").read_text().count('type="range"') == 2


def test_the_report_gives_areas_and_names_nobody(folder):
    report = (folder / "results/cnv/report.html").read_text()
    assert "area mm2" in report
    assert not any(f">{name}" in report or f'"{name}' in report for name in ("p001", "p003"))


def test_a_task_that_fails_names_the_faults_that_qc_would_have_held(folder, tmp_path, run_workflow):
    sheet = pd.read_csv(folder / "samples.csv").query("sample in @LEAKING and 150 < time_s < 300")
    for column in ("path", "mask"):
        sheet[column] = f"{folder}/" + sheet[column]
    sheet.to_csv(tmp_path / "late.csv", index=False)
    config = "studies: {cnv: {method: fa_leakage, samples: late.csv, width: 128}}"
    said = run_workflow(tmp_path, config, fails=True)
    assert "no traced lesion that can be assessed" in said and "Traceback" not in said
    assert sum(f"sample {name}: Leakage needs three phases" in said for name in LEAKING) >= 3

    cv2.imwrite(tmp_path / "black.png", np.zeros((WIDTH, WIDTH), np.uint8))
    sheet.loc[sheet["sample"].isin(LEAKING[:2]), "path"] = "black.png"
    sheet.to_csv(tmp_path / "late.csv", index=False)
    said = run_workflow(tmp_path, config, fails=True)
    assert "no honest estimate" in said and f"sample {LEAKING[0]} was left out" in said


def test_measurements_hold_the_lesions_values_and_every_column_is_described(folder):
    measured, lesions = table(folder, "cnv/measurements"), table(folder, "cnv/lesions")
    np.testing.assert_equal(measured["area_mm2"].to_numpy(), lesions["area_mm2"].to_numpy())
    assert undescribed("fa_leakage", measured.columns) == []


def sequence(name, *rows, patient="a", eye=""):
    scans = tuple(Scan(row.pop("path", ""), values=row) for row in rows)
    return Sample(name, scans, patient, eye=eye)


def test_adding_a_sequence_registers_only_that_one(folder, tmp_path, monkeypatch):
    calls = []

    def counted(frames):
        calls.append(len(frames))
        return register_sequence(frames)

    monkeypatch.setattr(measuring, "register_sequence", counted)
    rows = [{"path": f"{folder}/p001/0{n}.png", "time_s": str(n)} for n in range(5)]
    samples = [sequence("old", *rows[:2]), sequence("new", *rows[2:])]
    batches = []
    for count in (1, 2):
        stamps = {sample.id: sample.id for sample in samples[:count]}
        files = BatchFiles(tmp_path / f"{count}.zip", {"features": tmp_path / f"{count}.parquet"})
        measure_batch(RECIPE, Source("s", "sequence"), samples[:count], stamps, files, batches)
        batches.append(files)
    assert calls == [2, 3]


def test_sixteen_bits_measure_as_eight_do(visits, tmp_path):
    frame = visits["p001"].angiogram.frames[5]
    cv2.imwrite(tmp_path / "8.png", frame)
    cv2.imwrite(tmp_path / "16.png", frame.astype(np.uint16) * 257)
    shallow, deep = (
        retinaflow.measure_image(tmp_path / f"{bits}.png", "fa_leakage")["sequence"]["frames"]
        for bits in (8, 16)
    )
    np.testing.assert_allclose(deep, shallow, atol=0.2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"mask": "a"}, {"mask": "a"}], "a mask on 2 rows"),
        ([{"time_s": "-5"}], "not between 0 and"),
        ([{} for _ in range(201)], "201 frames"),
        ([{"baseline": "first"}, {"baseline": "second"}], "the baselines first, second"),
        ([{"baseline": "frist"}], "Write 'first'"),
        ([{"baseline": "s"}], "its own baseline"),
        ([{"baseline": "stranger"}], "another patient or eye"),
        ([{"baseline": "fellow"}], "another patient or eye"),
    ],
)
def test_faults_of_the_sheet(rows, message):
    sample = sequence("s", *rows, eye="OD")
    others = [sequence(name, {}) for name in ("first", "second")]
    others += [sequence("stranger", {}, patient="b"), sequence("fellow", {}, eye="OS")]
    (problem,) = [*sequence_problems(sample), *follow_up_problems([sample, *others])]
    assert message in str(problem)


@pytest.mark.parametrize(
    "keys",
    [
        {"phases_s": [30, 30, 150, 300]},
        {"outline": {"lesion_seed": 0.05}},
        {"validation": {"permutations": 10}},
    ],
)
def test_impossible_settings_are_refused(keys):
    with pytest.raises(ValidationError):
        Settings(method="fa_leakage", samples="-", **keys)


def test_a_traced_lesion_is_in_masks(folder, visits):
    runs = pd.read_parquet(folder / "results/cnv/masks")
    runs = runs.query("sample == 'p001' and structure == 'tracing'")
    truth = visits["p001"].angiogram
    assert set(runs["picture"]) == {f"{truth.times[truth.traced]:g}"}
    assert (runs["bottom"] - runs["top"]).sum() == truth.mask.sum()


def test_masks_hold_the_outlines_that_were_found_and_qc_the_doubts(folder):
    runs = pd.read_parquet(folder / "results/cnv/masks").query("structure == 'lesion'")
    lesions, qc = table(folder, "cnv/lesions"), table(folder, "cnv/qc")
    pixels = (runs["bottom"] - runs["top"]).groupby(runs["sample"]).sum()
    assert set(pixels.index) == set(lesions.index[lesions["status"] == "lesion"])
    np.testing.assert_allclose(pixels[LEAKING], lesions.loc[LEAKING, "area_px"], rtol=0.03)
    corners = table(folder, "cnv/outlines").loc["p001"]
    assert runs.query("sample == 'p001'")["x"].max() == pytest.approx(corners["x"].max(), abs=1)
    faint = set(lesions.index[lesions["doubt"] == "faint leak"])
    assert faint and set(qc.index[qc["check"] == "faint_leak"]) == faint


def test_a_model_of_format_1_opens_and_says_to_refit(folder):
    saved = retinaflow.load_model(MODELS / "fa_leakage-1.zip")
    assert saved.model.card.method == "fa_leakage"
    with pytest.raises(InputError, match="Refit it"):
        saved.predict(folder / "new.csv")
