"""Each patch still fits its library and is still needed. A failure means that one has moved."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
import xgboost
from numba.core.caching import IndexDataCacheFile
from snakemake.scheduling.job_scheduler import JobScheduler
from support.places import ROOT

from retinaflow import patches

RULE = "rule one:\n    output: touch('done')\n    script: 'job.py'\n"


def snakemake(folder, top, python=sys.executable):
    (folder / "Snakefile").write_text(f"from retinaflow import patches\n{top}\n{RULE}")
    (folder / "job.py").write_text("")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), *sys.path])}
    command = [python, "-m", "snakemake", "--cores", "1", "--forceall"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_snakemake_has_a_rate_limiter_in_local_runs_and_runs_without_it(tmp_path):
    top = (
        "onstart:\n"
        "    assert workflow.scheduler.job_rate_limiter\n"
        "    patches.stop_limiting_job_rate(workflow)\n"
    )
    assert snakemake(tmp_path, top).returncode == 0
    assert "job_rate_limiter is not None" in inspect.getsource(JobScheduler.schedule)


@pytest.mark.skipif(os.name != "posix", reason="the patch is for POSIX shells")
def test_snakemake_cannot_call_a_python_whose_path_has_a_space_without_the_patch(tmp_path):
    (python := tmp_path / "My study" / "python").parent.mkdir()
    python.symlink_to(Path(sys.executable).resolve())
    assert snakemake(tmp_path, "", python).returncode != 0
    assert snakemake(tmp_path, "patches.call_python_by_name()", python).returncode == 0


def test_scripts_that_hold_the_marker_go_to_the_launcher_and_fail_with_it(tmp_path):
    top = "patches.launch_scripts_by(lambda script, folder: print('by us') or {}, {!r})"
    launched, failed, other = (
        snakemake(tmp_path, top.format(*case)) for case in ((True, ""), (False, ""), (False, "x"))
    )
    assert (launched.returncode, launched.stdout) == (0, "by us\n")
    assert failed.returncode != 0
    assert (other.returncode, other.stdout) == (0, "")


def test_numba_has_nothing_left_to_load_once_it_is_started():
    program = (
        "import sys, numba\n"
        "from retinaflow.patches import start_numba\n"
        "assert 'numba.np.arraymath' not in sys.modules\n"
        "start_numba()\n"
        "assert 'numba.np.arraymath' in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_numba_saves_through_the_patched_method_and_takes_no_lock_itself(tmp_path):
    assert list(inspect.signature(IndexDataCacheFile.save).parameters) == ["self", "key", "data"]
    (tmp_path / "compiled.py").write_text(
        "from numba import njit\n"
        "from retinaflow.patches import save_compiled_code_in_turn\n"
        "import filelock\n"
        "take = filelock.FileLock.acquire\n"
        "filelock.FileLock.acquire = lambda lock, **k: print(lock.lock_file) or take(lock, **k)\n"
        "njit(cache=True)(lambda: 1)()\n"
        "save_compiled_code_in_turn()\n"
        "njit(cache=True)(lambda: 2)()\n"
    )
    env = {name: value for name, value in os.environ.items() if "NUMBA_CACHE" not in name}
    printed = subprocess.check_output(
        [sys.executable, tmp_path / "compiled.py"], env=env, text=True
    )
    assert printed.splitlines() == [str(tmp_path / "__pycache__/numba.lock")]


def test_xgboost_checks_feature_names_in_every_round_unless_it_is_stopped():
    def names_after_a_round(patch):
        data = xgboost.DMatrix([[0.0], [1.0]], [0, 1], feature_names=["a"])
        patch(booster := xgboost.Booster({}, [data]))
        booster.feature_names = None
        booster.update(data, 0)
        return booster.feature_names

    assert names_after_a_round(lambda booster: None) == ["a"]
    assert names_after_a_round(patches.stop_checking_feature_names) is None
