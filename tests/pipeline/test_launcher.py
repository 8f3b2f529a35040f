import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from retinaflow.pipeline.jobs.launcher import Launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")


@pytest.fixture(scope="module")
def launcher():
    launcher = Launcher()
    launcher.later_modules.append("sklearn.linear_model")
    yield launcher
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


def test_it_is_forked_from_a_process_of_one_thread_that_comes_to_hold_the_later_libraries(run):
    assert any(run("time.sleep(0.1); sys.modules['sklearn']") for _ in range(600))
    assert run("assert len(os.listdir(f'/proc/{os.getppid()}/task')) == 1")


@pytest.mark.parametrize("end", ["sys.exit(1)", "1 / 0", "os.kill(os.getpid(), 9)"])
def test_a_job_that_fails_or_is_killed_leaves_no_trace_in_the_next(run, end):
    assert not run(f"sys.modules['numpy'].spoilt = True; {end}")
    assert run("assert not hasattr(sys.modules['numpy'], 'spoilt')")


def test_the_first_jobs_do_not_wait_for_the_later_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "slow.py").write_text("open('gate').read()")
    (tmp_path / "job.py").write_text("import sys; assert 'slow' not in sys.modules")
    os.mkfifo("gate")
    launcher = Launcher()
    launcher.later_modules[:] = ["slow"]
    try:
        assert launcher.run("job.py", str(tmp_path))
    finally:
        (tmp_path / "gate").write_text("open")
        launcher.stop()


def test_jobs_run_side_by_side_and_each_gets_its_own_answer(run):
    meet = (
        "open('{}', 'w')\n"
        "assert any(time.sleep(0.05) or os.path.exists('{}') for _ in range(1000))\n"
    )
    jobs = [meet.format("a", "b"), meet.format("b", "a") + "sys.exit(1)"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, jobs, ["a.py", "b.py"])) == [True, False]
