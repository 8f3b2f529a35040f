"""A tiny real study to run, change and run again."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

import retinaflow
from retinaflow.demo.octa import write_cohort
from retinaflow.pipeline.folders import CHECKOUT

RETINAFLOW = [sys.executable, "-c", "from retinaflow.cli.app import main; main()"]
CONFIG = """\
studies:
  s:
    method: octa_texture
    samples: eyes/samples.csv
    batch_size: 20
    validation: {folds: 3}
    descriptors: {lbp_riu2: [[8, 2]]}
    classifiers: {k: [3], C: [1, 10], kernels: [linear]}
    tasks:
      dry: {classes: [healthy, dry], positive: dry}
"""


@dataclass
class Project:
    folder: Path
    source: Path | None = None  # an edited copy of the package

    @classmethod
    def create(cls, folder):
        counts = {"healthy": 10, "dry": 10, "wet": 8}
        write_cohort(folder / "eyes", counts, size=48, layers=["choriocapillaris"])
        (folder / "config.yaml").write_text(CONFIG)
        return cls(folder)

    def copy(self, folder, results=True, **options):
        skip = () if results else ("results", ".snakemake")
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(*skip), **options)
        return Project(folder, self.source)

    def configure(self, **keys):
        path = self.folder / "config.yaml"
        config = yaml.safe_load(path.read_text())
        config["studies"]["s"] |= keys
        path.write_text(yaml.safe_dump(config, sort_keys=False))

    def own_package(self):
        """From now on, use a copy of the package that may be edited."""
        self.source = self.folder.parent / "source"
        package = self.source / "retinaflow"
        passing = shutil.ignore_patterns("*.lock", "*.tmp.*", "*.pyc.*")  # other tests are writing
        shutil.copytree(Path(retinaflow.__file__).parent, package, ignore=passing)
        (package / "checkout").symlink_to(CHECKOUT)
        return package

    def start(self, *command, **options):
        path = [str(self.source or ""), os.environ.get("PYTHONPATH")]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.folder, env=env, text=True, **pipes, **options)

    def command(self, *arguments, fails=False, **options):
        """What `retinaflow` printed."""
        process = self.start(*RETINAFLOW, *arguments, **options)
        printed = process.communicate()[0]
        assert (process.returncode != 0) == fails, printed
        assert "Traceback" not in printed, printed
        return printed

    def run(self, *options):
        """How many jobs of each stage ran. Their logs are left in `logs`."""
        before = self.log_times()
        self.command("run", "--cores", "2", *options)
        self.logs = sorted(log for log, time in self.log_times().items() if before.get(log) != time)
        return Counter(log.removesuffix(".log").partition("/")[0] for log in self.logs)

    def log_times(self):
        work = self.folder / "results" / ".work"
        logs = [*work.glob("*/logs/**/*.log"), *work.glob("index.log")]
        return {
            log.relative_to(work).as_posix().rpartition("logs/")[2]: log.stat().st_mtime_ns
            for log in logs
            if log.name != "clear.log"
        }

    def results(self):
        """The content of every file that the user is meant to read."""
        top = self.folder / "results"
        files = {
            path.relative_to(top).as_posix(): path for path in top.rglob("*") if path.is_file()
        }
        return {name: path.read_bytes() for name, path in files.items() if name[:6] != ".work/"}

    def clean_results(self):
        clean = self.copy(self.folder.with_name("clean"), results=False)
        clean.run()
        results = clean.results()
        shutil.rmtree(clean.folder)
        return results


def differing(first, second):
    return sorted(name for name in first | second if first.get(name) != second.get(name))
