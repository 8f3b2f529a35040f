import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file
from support.tiny import Project

from retinaflow import load_model
from retinaflow.demo.octa import generate_eye
from retinaflow.errors import InputError
from retinaflow.io.bundle import Bundle
from retinaflow.io.tables import read_csv
from retinaflow.methods.embedding.weights import REVISION, kept_at, sha256_of
from retinaflow.pipeline.folders import CHECKOUT

CONFIG = """\
studies:
  s:
    method: embedding
    modality: octa
    samples: samples.csv
    validation: {folds: 3}
    tasks:
      spot: {classes: [clear, spotted], positive: spotted}
"""
FUSION = """\
studies:
  s: {method: embedding, modality: octa, samples: samples.csv, weights: tiny.safetensors}
  clinic: {method: table, samples: samples.csv, inputs: [age], classifiers: [naive_bayes]}
  all:
    method: fusion
    sources: [clinic, s]
    validation: {folds: 3}
    tasks:
      spot: {classes: [clear, spotted], positive: spotted}
    apply: {new: new.csv}
"""
SPOT = np.s_[16:32, 56:76]  # of 96×96 px, in the deep layer: patch rows 3 to 7, columns 12 to 17


def write_eyes(folder, name, numbers):
    rows = []
    for number in numbers:
        label = ("clear", "spotted")[number % 2]
        for layer, pixels in generate_eye("healthy", 96, ("superficial", "deep"), number).items():
            if (label, layer) == ("spotted", "deep"):
                pixels[SPOT] = pixels[SPOT] // 8 + 200
            Image.fromarray(pixels).save(folder / f"{number}{layer}.png")
            age = 50 + number * 7 % 30
            rows.append((f"eye{number}", f"p{number}", label, age, layer, f"{number}{layer}.png"))
    columns = ["sample", "patient", "label", "age", "layer", "path"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / name, index=False)


@pytest.fixture
def project(tmp_path):
    write_eyes(tmp_path, "samples.csv", range(18))
    (tmp_path / "config.yaml").write_text(CONFIG)
    return Project(tmp_path)


def test_without_a_network_no_job_starts_and_the_message_says_what_to_fetch(project):
    printed = project.command("run", fails=True)
    assert REVISION in printed and "`weights`" in printed
    assert not project.log_times()


def test_check_fetches_nothing(project, kept):
    assert "jobs would run" in project.command("check")
    assert not kept.exists()


def test_as_a_module_it_has_the_weights_before_any_job(project, tiny, kept):
    project.configure(weights=tiny.name)
    (project.folder / "Snakefile").write_text(
        f"module eyes:\n    snakefile: {str(CHECKOUT / 'workflow/Snakefile')!r}\n"
        "    config: config\n\nuse rule * from eyes as eyes_*\n"
    )
    options = "--configfile", "config.yaml", "--list-rules"
    printed = project.start(sys.executable, "-m", "snakemake", *options).communicate()[0]
    assert kept_at(sha256_of(tiny)).exists(), printed


def predicted_in_three_ways(project, task):
    folder = project.folder
    project.command("predict", task / "model.zip", "new.csv", "--out", "by_command")
    load_model(task / "model.zip").predict(folder / "new.csv").save(folder / "by_python")
    places = task / "applied/new", folder / "by_command", folder / "by_python"
    assert len({(place / "predictions.csv").read_text() for place in places}) == 1
    return read_csv(task / "applied/new/predictions.csv")["predicted"].tolist()


def assert_can_be_recalibrated(project, task):
    """For a clinic that calls the spotted eyes clear, which calibration alone cannot follow."""
    folder = project.folder
    write_eyes(folder, "local.csv", range(200, 212))
    local = pd.read_csv(folder / "local.csv")
    local["label"] = local["label"].map({"clear": "spotted", "spotted": "clear"})
    local.to_csv(folder / "local.csv", index=False)
    load_model(task / "model.zip").recalibrate(folder / "local.csv")[0].save(folder / "local.zip")
    pd.concat([local[:2], pd.read_csv(folder / "new.csv")]).to_csv(folder / "both.csv", index=False)
    after = load_model(folder / "local.zip").predict(folder / "both.csv").predictions
    assert after["predicted"].tolist()[:4] == ["spotted", "clear"] * 2
    assert after["flags"].str.contains("in_training").tolist() == [False] * 4 + [True]


def test_it_is_a_source_of_a_fusion(project, tiny):
    task = project.folder / "results/all/spot"
    write_eyes(project.folder, "new.csv", range(100, 104))
    (project.folder / "config.yaml").write_text(FUSION)
    project.run()
    auc = read_csv(task / "metrics.csv").query("metric == 'auc'").set_index("protocol")["value"]
    assert auc["nested"] == auc["source_s"] > 0.95 > auc["source_clinic"]
    assert predicted_in_three_ways(project, task) == ["clear", "spotted"] * 2
    assert_can_be_recalibrated(project, task)


@pytest.mark.cnn
def test_a_timm_model_serves_and_its_jobs_ask_for_a_gpu(project):
    task, name = project.folder / "results/s/spot", "resnet18.a1_in1k"
    write_eyes(project.folder, "new.csv", range(100, 104))
    project.configure(network=name, gpu=True, batch_size=20, apply={"new": "new.csv"})
    project.run()
    [log] = project.folder.glob(".snakemake/log/*.log")
    asking = re.findall(r"rule (\w+):(?:\n +.*)+gpu=1", log.read_text())
    assert set(asking) == {"measure", "measure_new"}
    assert predicted_in_three_ways(project, task) == ["clear", "spotted"] * 2
    assert f"A frozen {name} from timm" in (task.parent / "report.html").read_text("utf-8")

    weights = load_file(kept_at(name))
    save_file(weights | {"conv1.weight": 2 * weights["conv1.weight"]}, kept_at(name))
    printed = project.command("predict", task / "model.zip", "new.csv", "--out", "x", fails=True)
    assert "but the model learnt from weights" in printed


def test_a_study_finds_the_spot_and_its_model_predicts_in_three_ways(project, tiny, kept):
    folder, task = project.folder, project.folder / "results/s/spot"
    write_eyes(folder, "new.csv", range(100, 104))
    project.configure(weights=tiny.name, apply={"new": "new.csv"})
    project.run()
    metrics = read_csv(task / "metrics.csv").set_index(["protocol", "metric"])["value"]
    assert metrics["nested", "auc"] > 0.95

    [file] = folder.glob("results/.work/s/analyse/spot/evidence*.zip")
    evidence = Bundle(file)["evidence"].query("`class` == 'spotted'")
    spotted = evidence[evidence["sample"].str[3:].astype(int) % 2 == 1]
    rows, columns = np.divmod(spotted["log_odds"].map(np.argmax), 22)
    assert len(spotted) == 9 and set(spotted["picture"]) == {0}  # deep comes first
    assert rows.between(3, 7).all() and columns.between(12, 17).all()
    report = (folder / "results/s/report.html").read_text("utf-8")
    assert "Rightly called spotted" in report and tiny.name not in report

    header = zipfile.ZipFile(task / "model.zip").read("model.json").decode()
    assert sha256_of(tiny) in header and tiny.name not in header
    assert predicted_in_three_ways(project, task) == ["clear", "spotted"] * 2
    assert_can_be_recalibrated(project, task)

    next(kept.iterdir()).unlink()
    with pytest.raises(InputError, match=r"^the model: .* Copy that file to"):
        load_model(task / "model.zip").predict(folder / "new.csv")
