import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from retinaflow.pipeline.jobs.launcher import Launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")


@pytest.fixture(scope="module")
def launcher():
    yield (launcher := Launcher())
    launcher.stop()


@pytest.fixture
def run(launcher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(code, name="job.py"):
        (tmp_path / name).write_text(f"import os, pathlib, sys, tempfile, time\n{code}")
        return launcher.run(name, str(tmp_path))

    return run


def test_a_job_starts_with_the_libraries_in_the_callers_folders(run, tmp_path):
    assert run("assert 'pandas' in sys.modules and __name__ == '__main__'; open('here', 'w')")
    assert run("tempfile.mkdtemp('ours')")
    assert (tmp_path / "here").exists() and len(list(tmp_path.glob("*ours"))) == 1


def test_it_is_forked_from_a_process_of_one_thread_with_any_further_library(launcher, run):
    launcher.load("sklearn.linear_model")
    assert run("assert 'sklearn' in sys.modules")
    assert run("assert len(os.listdir(f'/proc/{os.getppid()}/task')) == 1")


@pytest.mark.parametrize("end", ["sys.exit(1)", "1 / 0", "os.kill(os.getpid(), 9)"])
def test_a_job_that_fails_or_is_killed_leaves_no_trace_in_the_next(run, end):
    assert not run(f"sys.modules['numpy'].spoilt = True; {end}")
    assert run("assert not hasattr(sys.modules['numpy'], 'spoilt')")


def test_jobs_run_side_by_side_and_each_gets_its_own_answer(run):
    meet = (
        "open('{}', 'w')\n"
        "assert any(time.sleep(0.05) or os.path.exists('{}') for _ in range(1000))\n"
    )
    jobs = [meet.format("a", "b"), meet.format("b", "a") + "sys.exit(1)"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, jobs, ["a.py", "b.py"])) == [True, False]
