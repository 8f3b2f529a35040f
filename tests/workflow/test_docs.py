"""The manual's commands and configs are run, or at least put to the real parsers."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
import yaml
from PIL import Image
from support.places import ROOT

from retinaflow.cli.app import app
from retinaflow.demo.octa import generate_eye
from retinaflow.framework.method import method_names, method_type
from retinaflow.study.config import ConfigText
from retinaflow.study.settings import Config, StudySettings, TaskSettings, Validation

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [text for language, text in found if language in languages]


def write_export(folder, patients, seed):
    (folder / "scans").mkdir(parents=True)
    rows = []
    for number in range(patients):
        row = {"MRN": 1001 + number, "Age": 60 + number}
        for side, eye in enumerate(("OD", "OS")):
            row[f"Dx {eye}"] = condition = ("normal", "moderate")[number >> side & 1]
            layers = generate_eye(condition, 200, ("superficial", "deep"), seed + 2 * number + side)
            for layer, pixels in layers.items():
                Image.fromarray(pixels).save(folder / f"scans/{row['MRN']}_{eye}_{layer}.png")
        rows.append(row)
    pd.DataFrame(rows).to_excel(folder / "patients.xlsx", index=False)


def test_the_tutorial_and_the_python_page_run(tmp_path):
    write_export(tmp_path, 16, seed=0)
    write_export(tmp_path / "new", 4, seed=100)
    for never_scanned in tmp_path.glob("new/scans/1004_OS_*"):
        never_scanned.unlink()
    for text in blocks(ROOT / "docs/tutorial.md", "yaml"):
        (tmp_path / text.split()[1]).write_text(text)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in (
        ["bash", "-ec", "".join(blocks(ROOT / "docs/tutorial.md", "sh"))],
        [sys.executable, "-c", "".join(blocks(ROOT / "docs/python.md", "python"))],
    ):
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    report = (tmp_path / "results/dr/report.html").read_text()
    assert "32 samples, 32 eyes, 16 patients" in report
    assert "Table 2" in report
    assert len(list(tmp_path.glob("measured/overlays/*.png"))) == 64
    by_command, by_python = (
        (tmp_path / name / "predictions.csv").read_text()
        for name in ("predicted", "predicted_in_python")
    )
    assert by_command == by_python
    assert len(by_command.splitlines()) == 8
    assert "1004_OS,no_file" in (tmp_path / "predicted/qc.csv").read_text()
    assert "external,auc" in (tmp_path / "predicted/metrics.csv").read_text()


def assert_valid(file):
    text = ConfigText([file])
    for name, study in text.parse(Config).studies.items():
        text.parse(method_type(study["method"]).settings_type, "studies", name)


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.name)
def test_example_configs_are_valid(file):
    assert_valid(file)


@each_page
def test_configs_are_valid(page, tmp_path):
    for text in blocks(page, "yaml"):
        values = yaml.safe_load(text)
        if "studies" not in values:  # a part of a study
            method = page.stem if page.stem in method_names() else "octa_texture"
            values = {"studies": {"s": {"method": method, "samples": "s.csv"} | values}}
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(values))
        assert_valid(tmp_path / "c.yaml")


@each_page
def test_commands_exist(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = typer.main.get_command(app).commands
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["retinaflow"]:
            commands[words[1]].make_context(words[1], words[2:])
    text = page.read_text("utf-8")
    for target in re.findall(r"(?:`|^)make ([\w-]+)", text, re.M):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).is_file()


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_shared_key_is_documented():
    manual = (ROOT / "config/README.md").read_text("utf-8")
    for model in (Config, StudySettings, TaskSettings, Validation):
        assert [key for key in model.model_fields if f"`{key}`" not in manual] == []


def test_the_guide_shows_the_method_that_the_tests_add():
    shown = blocks(ROOT / "docs/adding-a-method.md", "python")
    assert shown == [(ROOT / "tests/support/brightness.py").read_text()]
