"""Real submissions to the one-node SLURM that `with-slurm` starts."""

import subprocess

import pytest
from support.tiny import Project, differing

pytestmark = pytest.mark.slurm

# That SLURM keeps no accounts, so squeue must tell how jobs ended.
SLURM = [
    *("--slurm", "--partition", "test", "--slurm-no-account", "--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
]


def submissions():
    """(state, megabytes, time limit, comment) of each job so far, oldest first."""
    command = ["squeue", "--noheader", "--states=all", "--sort=i", "--format=%T %m %l %k"]
    return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]


def test_the_demo_gives_the_local_results(tmp_path):
    Project(tmp_path).command("init", "cluster", "--demo")
    cluster, before = Project(tmp_path / "cluster"), len(submissions())
    local = cluster.copy(tmp_path / "local")
    ran = cluster.run(*SLURM)
    assert local.run() == ran
    assert differing(cluster.results(), local.results()) == []
    jobs = submissions()[before:]
    assert {state for state, *_ in jobs} == {"COMPLETED"}
    assert len(jobs) < ran.total()


def test_a_failed_job_is_tried_again_with_more_and_then_explained(tmp_path):
    project = Project.create(tmp_path / "project")
    cut = min(project.folder.glob("eyes/*/*.png"))
    cut.write_bytes(cut.read_bytes()[:999])
    before = len(submissions())
    assert cut.name in project.command("run", *SLURM, fails=True)
    asked = [int(memory[:-1]) for state, memory, *_ in submissions()[before:] if state == "FAILED"]
    assert asked == pytest.approx([asked[0], 2 * asked[0], 4 * asked[0]], abs=4)
