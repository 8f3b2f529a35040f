"""The package as a user gets it: in an empty environment, far from this checkout."""

import os
import subprocess
import sys

import pytest
from support.places import ROOT


@pytest.mark.install
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, origin):
    (home := tmp_path / "Zoë's study (1)").mkdir()
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "env")
    run(home / "env/bin/python", "-m", "pip", "install", "--no-compile", package)
    run(home / "env/bin/retinaflow", "init", "d", "--demo", "--method", "octa_texture")
    assert "AUC" in run(home / "env/bin/retinaflow", "run", "d/config.yaml")
    assert (home / "d/results/index.html").exists()
