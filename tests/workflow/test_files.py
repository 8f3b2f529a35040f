"""No file of the user's is lost, and no result is stale or missing."""

import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from support.tiny import RETINAFLOW, differing

from retinaflow.demo.octa import write_cohort
from retinaflow.io.ledger import RECORDS

MINE = b"sample,note\nmine,keep this\n"


@pytest.mark.parametrize("name", ["s/qc.csv", "index.html", "s/dry/metrics.csv", "s/resolved.csv"])
def test_a_run_stops_before_it_would_replace_a_file_of_the_users(fresh, name):
    (mine := fresh.folder / "results" / name).parent.mkdir(parents=True)
    mine.write_bytes(MINE)
    assert f"results/{name}: would be replaced" in fresh.command("run", fails=True)
    assert mine.read_bytes() == MINE
    assert not fresh.log_times()


@pytest.mark.parametrize("name", ["s/dry/predictions.csv", "s/tables/dry.metrics.csv"])
def test_a_result_that_was_edited_is_the_users(project, name):
    edited = project.folder / "results" / name
    edited.write_bytes(content := edited.read_bytes() + b"my note\n")
    project.configure(validation={"folds": 4})
    before = project.results()
    assert f"results/{name}: would be replaced" in project.command("run", fails=True)
    assert project.results() == before
    assert edited.read_bytes() == content


def test_other_files_among_the_results_stay_even_the_studys_own_sheet(project):
    sheet = (project.folder / "eyes/samples.csv").read_text()
    names = ["s/.notes.part", "s/tables/mine.csv", "s/features/mine.parquet", "s/lesions.csv"]
    files = {project.folder / "results" / name: MINE for name in names}
    own = sheet.replace("choriocapillaris/", "../../eyes/choriocapillaris/").encode()
    files[project.folder / "results/s/measurements.csv"] = own
    for path, content in files.items():
        path.write_bytes(content)
    project.configure(samples="results/s/measurements.csv", descriptors={"lbp_riu2": [[4, 1]]})
    assert project.run()["publish"] == 1
    assert {path: path.read_bytes() for path in files} == files


def test_a_result_of_ours_cannot_be_an_input(project):
    (project.folder / "results/s/choriocapillaris").symlink_to("../../eyes/choriocapillaris")
    (project.folder / "results/s/eyes").symlink_to("../../eyes")
    project.configure(samples="results/s/resolved.csv")
    before = project.results()
    for command in ("check", "run"):
        assert "resolved.csv: lies among the results" in project.command(command, fails=True)
    assert project.results() == before


def test_results_without_a_ledger_as_0_1_0_left_them_are_known_as_ours(project, baseline):
    shutil.rmtree(project.folder / "results" / RECORDS)
    shutil.rmtree(project.folder / "results/.work/_stamps")
    (mine := project.folder / "results/s/aliases.csv").write_bytes(MINE)
    printed = project.command("run", fails=True)
    assert "aliases.csv: would be replaced" in printed
    assert "problems" not in printed
    mine.unlink()
    assert project.run()["report"] == 1
    assert differing(project.results(), baseline.results()) == []


def test_predict_replaces_none_of_the_users_files(project):
    arguments = ["predict", "results/s/dry/model.zip", "eyes/samples.csv", "--out", "new"]
    project.command(*arguments)
    for name in ("metrics.csv", "qc.csv"):  # there are no metrics, as all are training pictures
        (project.folder / "new" / name).write_bytes(MINE)
    assert "qc.csv: would be replaced" in project.command(*arguments, fails=True)
    (project.folder / "new/qc.csv").unlink()
    project.command(*arguments)
    assert (project.folder / "new/metrics.csv").read_bytes() == MINE


def test_two_scans_of_one_size_and_time_that_swap_names_are_noticed(fresh):
    scans = sorted(fresh.folder.glob("eyes/*/*.png"))
    size = max(scan.stat().st_size for scan in scans)
    for scan in scans:  # as files of an uncompressed format come out of a zip
        scan.write_bytes(scan.read_bytes().ljust(size, b"\0"))
        os.utime(scan, (1e9, 1e9))
    fresh.run()
    before = fresh.results()
    assert not fresh.run()
    scans[0].rename(aside := fresh.folder / "aside")
    scans[12].rename(scans[0])
    aside.rename(scans[12])
    assert fresh.run()["measure_layer"]
    assert "s/dry/predictions.csv" in differing(fresh.results(), before)
    assert differing(fresh.results(), fresh.clean_results()) == []


def test_a_project_copied_without_its_times_measures_nothing_again(baseline, tmp_path):
    copy = baseline.copy(tmp_path / "copy", copy_function=shutil.copy)
    assert not copy.run().keys() & {"inspect", "measure_layer"}
    assert differing(copy.results(), baseline.results()) == []


def test_a_scan_that_changes_during_a_run_is_not_recorded_as_the_old_one(fresh, baseline):
    first, other, *_ = sorted(fresh.folder.glob("eyes/*/*.png"))
    original = first.read_bytes()
    # Each measuring job finds the scan replaced after the plan was made.
    with (fresh.own_package() / "pipeline/jobs/measure.py").open("a") as code:
        code.write(f"\nPath({str(first)!r}).write_bytes(Path({str(other)!r}).read_bytes())\n")
    assert f"{first.name}: was changed during the run" in fresh.command("run", fails=True)
    first.write_bytes(original)
    fresh.source = None
    fresh.run()
    assert differing(fresh.results(), baseline.results()) == []


@pytest.mark.parametrize(
    ("deleted", "jobs"),
    [
        ("s/dry/model.zip", Counter(evaluate=1, draw=3, report=1, index=1)),
        ("s/figures", Counter(report=1, index=1)),
        (
            "s/features",
            Counter(measure_layer=2, search=1, evaluate=1, publish=1, draw=4, report=1, index=1),
        ),
    ],
)
def test_what_was_deleted_is_seen_by_check_and_made_again(project, baseline, deleted, jobs):
    path = project.folder / "results" / deleted
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert f"{jobs.total()} jobs would run" in project.command("check")
    assert project.run() == jobs
    assert differing(project.results(), baseline.results()) == []


def test_deleted_tables_that_only_some_studies_have_are_made_again(
    tmp_path, baseline, run_workflow, sixth_method
):
    shutil.copytree(baseline.folder / "eyes", tmp_path / "eyes")
    write_cohort(tmp_path / "b", {"healthy": 3, "dry": 3}, 48, ["choriocapillaris"], seed=1)
    study = {
        "method": "brightness",
        "samples": "eyes/samples.csv",
        "tasks": {"dry": {"classes": ["healthy", "dry"], "positive": "dry"}},
        "validation": {"folds": 3},
        "apply": {"b": {"samples": "b/samples.csv", "same_patients": False}},
    }
    run_workflow(tmp_path, {"studies": {"s": study}}, source=sixth_method)
    files = [tmp_path / "results/s" / n for n in ("measurements.csv", "dry/applied/b/metrics.csv")]
    contents = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    run_workflow(tmp_path, {"studies": {"s": study}}, source=sixth_method)
    assert [file.read_bytes() for file in files] == contents


def test_a_run_keeps_the_resolved_sheet_true(project):
    project.command("check")
    sheet = project.folder / "eyes/samples.csv"
    sheet.write_text(sheet.read_text().replace(",wet,", ",neovascular,"))
    project.run()
    assert project.results()["s/resolved.csv"].count(b",neovascular,") == 8


@pytest.mark.skipif(sys.platform != "linux", reason="it gives up root's rights as Linux does")
@pytest.mark.parametrize("command", ["check", "run"])
def test_a_read_only_project_gets_a_short_error(fresh, command):
    fresh.folder.chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = subprocess.run(
        [*unprivileged, *RETINAFLOW, command], cwd=fresh.folder, capture_output=True, text=True
    )
    fresh.folder.chmod(0o755)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "results: cannot be written (Permission denied)" in done.stderr
