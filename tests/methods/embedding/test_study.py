import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support.tiny import Project

from retinaflow import load_model
from retinaflow.demo.octa import generate_eye
from retinaflow.errors import InputError
from retinaflow.io.bundle import Bundle
from retinaflow.io.tables import read_csv
from retinaflow.methods.embedding.weights import REVISION, sha256_of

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
SPOT = np.s_[16:32, 56:76]  # of 96×96 px, in the deep layer: patch rows 3 to 7, columns 12 to 17


def write_eyes(folder, name, numbers):
    rows = []
    for number in numbers:
        label = ("clear", "spotted")[number % 2]
        for layer, pixels in generate_eye("healthy", 96, ("superficial", "deep"), number).items():
            if (label, layer) == ("spotted", "deep"):
                pixels[SPOT] = pixels[SPOT] // 8 + 200
            Image.fromarray(pixels).save(folder / f"{number}{layer}.png")
            rows.append((f"eye{number}", f"p{number}", label, layer, f"{number}{layer}.png"))
    columns = ["sample", "patient", "label", "layer", "path"]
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
    project.command("predict", task / "model.zip", "new.csv", "--out", "by_command")
    load_model(task / "model.zip").predict(folder / "new.csv").save(folder / "by_python")
    places = task / "applied/new", folder / "by_command", folder / "by_python"
    assert len({(place / "predictions.csv").read_text() for place in places}) == 1
    predicted = read_csv(task / "applied/new/predictions.csv")["predicted"]
    assert predicted.tolist() == ["clear", "spotted"] * 2

    next(kept.iterdir()).unlink()
    with pytest.raises(InputError, match=r"^the model: .* Copy that file to"):
        load_model(task / "model.zip").predict(folder / "new.csv")
