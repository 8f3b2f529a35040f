"""All that reaches into a library's insides, because it has no public option for it.

Each patch has a test in tests/test_patches.py that fails when the library moves, and
pyproject.toml caps the versions of these libraries.
"""

import inspect
import os
import shlex
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any


def stop_limiting_job_rate(workflow: Any) -> None:
    """Snakemake's limit spares a cluster's queue, and cannot be turned off for a local run.

    Each finished job leaves it a timer that wakes the scheduler every second from then on, so a
    long run would spend its time on that.
    """
    workflow.scheduler.job_rate_limiter = None


def call_python_by_name() -> None:
    """Snakemake puts Python's path into commands unquoted, which fails under "My study/.venv"."""
    if os.name == "posix" and shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = folder + os.pathsep + os.environ["PATH"]


def launch_scripts_by(launch: Callable[[str, str], bool], marker: str) -> None:
    """Snakemake starts a fresh Python for each script, and has no way to give it another.

    `launch` takes a script and its folder for temporary files, and says whether it succeeded. It
    is given the scripts that hold `marker`, unless they need threads or another environment.
    """
    from snakemake.script import PythonScript

    execute = inspect.unwrap(PythonScript.execute_script)

    @wraps(execute)
    def execute_script(self: Any, file: str, edit: bool = False) -> None:
        apart = self.conda_env, self.container_img, self.env_modules, self.bench_record
        if marker not in self.source or self.threads > 1 or any(apart):
            execute(self, file, edit)
        elif not launch(file, self.resources.tmpdir):
            raise CalledProcessError(1, file)

    PythonScript.execute_script = execute_script


def stop_checking_feature_names(booster: Any) -> None:
    """XGBoost compares them in every round, which is a quarter of a small fit. Ours have none."""
    booster._assign_dmatrix_features = lambda data: None


def start_numba() -> None:
    """The first call of any compiled function does this, in a fifth of a second."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()


def save_compiled_code_in_turn() -> None:
    """Two jobs that save to numba's cache at once may otherwise swap their compiled variants."""
    from filelock import FileLock
    from numba.core.caching import IndexDataCacheFile

    save = IndexDataCacheFile.save

    def save_in_turn(self: Any, key: object, data: object) -> None:
        with FileLock(Path(self._cache_path, "numba.lock")):
            save(self, key, data)

    IndexDataCacheFile.save = save_in_turn  # type: ignore[method-assign]
