"""However a run is divided or stopped, it ends with the same results."""

import os
import random
import resource
import signal
import time
from contextlib import suppress

import psutil
import pytest
from support.tiny import RETINAFLOW, differing

from retinaflow.io.atomic import DRAFT_SUFFIX
from retinaflow.io.ledger import RECORDS


def wait_for(condition):
    for _ in range(30_000):
        with suppress(FileNotFoundError):  # Snakemake deletes a log before its job runs again
            if condition():
                return
        time.sleep(0.02)
    pytest.fail("it never happened")


def _unfinished(name):
    return name.endswith(DRAFT_SUFFIX) or name.startswith(RECORDS)


def assert_all_whole(project, baseline):
    clean = baseline.results()
    finished = {name: data for name, data in project.results().items() if not _unfinished(name)}
    assert differing(finished, {name: clean.get(name) for name in finished}) == []


@pytest.mark.parametrize(
    ("batch_size", "batches"), [(None, 1), pytest.param(1, 28, marks=pytest.mark.kills)]
)
def test_cores_and_batches_change_nothing(fresh, baseline, batch_size, batches):
    fresh.configure(batch_size=batch_size)
    assert fresh.run("--cores", "1")["measure_layer"] == batches
    changed = differing(fresh.results(), baseline.results())
    changed = [name for name in changed if "/features/" not in name and RECORDS not in name]
    assert changed in ([], ["s/report.html"])


def test_killing_the_launcher_ends_its_jobs_and_the_same_command_resumes(fresh, baseline):
    launcher = fresh.start(*RETINAFLOW, "run")
    wait_for(lambda: any(fresh.folder.glob("results/.work/s/logs/search/*/*.log")))
    children = psutil.Process(launcher.pid).children(recursive=True)
    launcher.kill()
    launcher.communicate()  # ends when no process holds its output
    assert children
    assert not (fresh.folder / "results/index.html").exists()
    assert_all_whole(fresh, baseline)
    assert "measure_layer" not in fresh.run()
    assert differing(fresh.results(), baseline.results()) == []


def test_a_write_that_fails_is_told_and_never_taken_for_a_file(project, baseline):
    """A cap on the size of files stands in for a full disk, which needs root to make."""
    report = project.folder / "results/s/report.html"
    cap = report.stat().st_size - 1
    report.unlink()
    printed = project.command(
        "run", fails=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    )
    assert "s report: error: [Errno 27] File too large" in printed
    assert "logs/report.log" in printed
    assert_all_whole(project, baseline)
    project.run()
    assert differing(project.results(), baseline.results()) == []


@pytest.mark.kills
@pytest.mark.parametrize("seed", range(5))
def test_four_kills_at_random_moments(fresh, baseline, seed):
    """Each kill comes soon after a randomly chosen job begins, and the next run resumes."""
    rng = random.Random(seed)
    # The kill must not wait for the last job, or the run could end before it.
    latest = len(baseline.logs) - 1
    for begun in sorted(rng.sample(range(latest), 4)):
        launcher = fresh.start(*RETINAFLOW, "run", "--cores", "2", start_new_session=True)
        wait_for(lambda begun=begun: len(fresh.log_times()) >= begun)
        due = time.monotonic() + rng.uniform(0, 1)
        wait_for(lambda due=due: time.monotonic() > due or len(fresh.log_times()) >= latest)
        os.killpg(launcher.pid, signal.SIGKILL)
        launcher.communicate()
        assert launcher.returncode == -signal.SIGKILL
        assert_all_whole(fresh, baseline)
    fresh.run()
    assert differing(fresh.results(), baseline.results()) == []
