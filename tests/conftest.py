import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from retinaflow.pipeline.jobs.running import share_compiled_code

ROOT = Path(__file__).resolve().parents[1]

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# The tests start hundreds of processes. None should compile what another has compiled.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
share_compiled_code()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Whole runs go first, so that no worker is left alone with a long file at the end."""
    long = {item.path for item in items if {"baseline", "run_workflow"} & set(item.fixturenames)}
    items.sort(key=lambda item: item.path not in long)


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cases(real_data):
    if not (folder := real_data.parent / "cases").is_dir():
        pytest.skip("the awkward files are not in ../shared/cases")
    return folder


@pytest.fixture(scope="session")
def run_workflow():
    """Runs Snakemake in a folder on a config, given as YAML or a dict. Returns what it printed."""

    def run(folder, config, *options, source=None, fails=False):
        text = config if isinstance(config, str) else yaml.safe_dump(config)
        (folder / "config.yaml").write_text(text, "utf-8")
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "2"]
        done = subprocess.run(
            [*command, "--configfile", "config.yaml", *options],
            cwd=folder,
            env=os.environ | ({"PYTHONPATH": str(source)} if source else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def sixth_method(tmp_path_factory):
    """The source with brightness.py added as the guide says, for `source=` above.

    It is linked rather than copied, so that it shares its compiled code with the other tests.
    """
    source = tmp_path_factory.mktemp("source")
    methods = source / "retinaflow/methods"
    (methods / "brightness").mkdir(parents=True)
    for folder in (methods.parent, methods):
        for entry in (ROOT / "src" / folder.relative_to(source)).iterdir():
            if entry.name != "methods":
                (folder / entry.name).symlink_to(entry)
    shutil.copy(ROOT / "tests/support/brightness.py", methods / "brightness/method.py")
    return source


@pytest.fixture
def registered(sixth_method, monkeypatch):
    """Makes the sixth method known in this process too."""
    from retinaflow import methods

    added = str(sixth_method / "retinaflow/methods")
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, added])
