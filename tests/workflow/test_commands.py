import re
import shutil

import pytest
from rich.progress import Progress
from support.tiny import Project

from retinaflow import load_model
from retinaflow.cli.init import start_project
from retinaflow.cli.run import Watcher
from retinaflow.errors import InputError
from retinaflow.framework.method import method_names
from retinaflow.io.tables import read_csv
from retinaflow.pipeline.plan.project import read_project


@pytest.mark.parametrize("method", method_names())
def test_an_example_lacks_nothing_but_its_files(tmp_path, monkeypatch, method):
    Project(tmp_path).command("init", ".", "--method", method)
    monkeypatch.chdir(tmp_path)
    project = read_project(["config.yaml"])
    assert f"method: {method}\n" in (tmp_path / "config.yaml").read_text()
    assert len(project.studies) > (method == "fusion")  # which waits for its sources' files
    assert project.studies[0].sheet.samples
    faults = {problem.what[:16] for study in project.studies for problem in study.sheet.problems}
    assert faults == (
        {"there is no file"} if project.methods[0].modality.sheet.has_scans else set()
    )


@pytest.mark.parametrize(
    ("method", "advised"),
    [("oct_layers", ["bscan"]), ("octa_rings", ["octa"]), ("fundus_roi", []), ("embedding", [])],
)
def test_init_recommends_what_measured_best(tmp_path, capsys, method, advised):
    start_project(tmp_path, method, demo=False)
    assert re.findall(r"modality: (\w+)", capsys.readouterr().out) == advised


def test_a_method_without_a_demo_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="init DIR --method table"):
        start_project(tmp_path, "table", demo=True)


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "samples.csv").write_text("mine")
    printed = Project(tmp_path).command("init", ".", "--method", "octa_texture", fails=True)
    assert "samples.csv: exists already" in printed
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert "'octa_rings'" in Project(tmp_path).command(
        "init", "d", "--method", "octa-ring", fails=True
    )


def test_check_writes_the_resolved_sheet_and_forecasts_the_run(fresh, baseline):
    fresh.configure(path="{layer}/{sample}.png")
    shutil.copy(
        min(fresh.folder.glob("eyes/*/*.png")), fresh.folder / "eyes/choriocapillaris/x.png"
    )
    printed = Project(fresh.folder.parent).command("check", "project/config.yaml")
    assert "task dry: healthy 10, dry 10" in printed
    assert "choriocapillaris/x.png: this file matches no row" in printed
    assert f"{len(baseline.logs)} jobs would run" in printed
    resolved = read_csv(fresh.folder / "results/s/resolved.csv")
    assert list(resolved) == ["sample", "patient", "eye", "label", "layer", "path"]
    assert len(resolved) == 28


@pytest.mark.parametrize("command", ["check", "run"])
def test_all_problems_come_at_once(fresh, command):
    cut, lost, *_ = sorted(fresh.folder.glob("eyes/*/*.png"))
    cut.write_bytes(cut.read_bytes()[:999])
    lost.unlink()
    fresh.configure(covariates=["agee"])
    printed = fresh.command(command, fails=True)
    assert all(words in printed for words in ["3 problems", cut.name, lost.name, "Write 'age'"])


def test_a_failed_job_is_shown_as_its_cause_and_its_log(project):
    for cut in (files := sorted(project.folder.glob("eyes/*/*.png"))[:2]):
        cut.write_bytes(cut.read_bytes()[:999])
    printed = project.command("run", fails=True)
    assert [printed.count(cut.name) for cut in files] == [1, 1]
    assert "logs/quality/" in printed
    assert "Error in rule" not in printed


def test_a_job_on_a_cluster_is_explained_from_its_log(tmp_path):
    (log := tmp_path / "job.log").write_text("Traceback: ...\nerror: 2 problems:\n  a\n  b\n")
    watcher = Watcher(Progress())
    watcher.on({"event": "job_error", "jobid": 1, "rule_name": "search", "log": [str(log)]})
    assert list(watcher.failure())[:2] == [
        "retinaflow: error: 2 problems:\n  a\n  b",
        f"Log: {log}",
    ]
    log.write_text("")
    assert "want of memory" in next(watcher.failure())


def test_run_ends_with_the_headline_and_passes_options_on(project):
    metrics = read_csv(project.folder / "results/s/dry/metrics.csv").set_index(
        ["protocol", "metric"]
    )
    printed = Project(project.folder.parent).command("run", "project")
    assert f"dry: AUC {metrics['value']['nested', 'auc']:.3f} (95% interval" in printed
    assert str(project.folder / "results/s/report.html") in printed
    assert "AUC" not in (printed := project.command("run", "--dry-run", "--forceall"))
    assert "rule search:" in printed
    assert "unrecognized arguments: --nonsense" in project.command("run", "--nonsense", fails=True)


def test_predict_gives_what_python_gives_and_replaces_only_its_own_files(project):
    model, sheet = (
        project.folder / path for path in ("results/s/dry/model.zip", "eyes/samples.csv")
    )
    assert "Predicted 28 samples" in project.command("predict", model, sheet, "--out", "new")
    load_model(model).predict(sheet).save(project.folder / "python")
    made = [(project.folder / name / "predictions.csv").read_text() for name in ("new", "python")]
    assert made[0] == made[1]
    project.command("predict", model, sheet, "--out", "new")
    before = project.results()
    assert "would be replaced" in project.command(
        "predict", model, sheet, "--out", model.parent, fails=True
    )
    assert project.results() == before
