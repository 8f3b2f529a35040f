"""A model of some real eyes, used on the others in all three ways."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

import retinaflow


def test_a_model_of_real_eyes_outlives_its_images_and_results(tmp_path, real_data, run_workflow):
    source = real_data / "octa500-3mm"
    sheet = pd.read_csv(source / "samples.csv")
    (project := tmp_path / "project").mkdir()
    for name in sheet["path"][:140]:
        shutil.copyfile(source / name, project / Path(name).name)
    sheet[:140].assign(path=sheet["sample"].astype(str) + ".png").to_csv(
        project / "s.csv", index=False
    )
    sheet[140:].assign(path=f"{source}/" + sheet["path"]).to_csv(tmp_path / "rest.csv", index=False)
    study = {
        "method": "octa_texture",
        "samples": "s.csv",
        "descriptors": {"lbp_riu2": [[8, 2]], "brief": [[5, 8]]},
        "tasks": {"dr": {"classes": ["NORMAL", "DR"], "positive": "DR"}},
        "apply": {"rest": "../rest.csv"},
    }
    run_workflow(project, {"studies": {"s": study}})
    model = shutil.copy(project / "results/s/dr/model.zip", tmp_path)
    shutil.copytree(project / "results/s/dr/applied/rest", tmp_path / "applied")
    shutil.rmtree(project)

    command = [Path(sys.executable).with_name("retinaflow"), "predict", model, "rest.csv"]
    subprocess.run([*command, "--out", "command"], cwd=tmp_path, check=True)
    retinaflow.load_model(model).predict(tmp_path / "rest.csv").save(tmp_path / "python")
    applied = retinaflow.load_results(tmp_path / "applied")
    for way in ("command", "python"):
        for name, table in retinaflow.load_results(tmp_path / way).items():
            pd.testing.assert_frame_equal(table, applied[name], rtol=1e-9)
    assert len(applied["predictions"]) == 60
    assert applied["metrics"].set_index("metric").loc["auc", "value"] > 0.8

    entry = {"samples": str(real_data / "octa500-multislab/samples.csv")}
    (tmp_path / "slabs.yaml").write_text(yaml.safe_dump({"apply": {"slabs": entry}}))
    qc = retinaflow.load_model(model).predict(tmp_path / "slabs.yaml").qc
    flagged = qc.groupby("check")["sample"].agg(sorted)
    assert flagged["training_size"] == [str(number) for number in range(10001, 10006)]
    assert "10303" in flagged["in_training"]
