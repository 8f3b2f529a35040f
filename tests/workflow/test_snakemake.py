"""The workflow as those who know Snakemake use it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.places import ROOT
from support.tiny import differing

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
PARENT = """
configfile: "config.yaml"

module eyes:
    snakefile: "{snakefile}"
    config: config["eyes"]
    {more}

use rule * from eyes as eyes_*

rule mine:
    input: "results/s/dry/metrics.csv", rules.eyes_all.input
    output: "mine.csv"
    default_target: True
    shell: "cp {{input[0]}} {{output}}"
"""


def snakemake(project, *options):
    process = project.start(*SNAKEMAKE, *options)
    return process.communicate()[0], process.returncode


def as_module(project, more=""):
    config = project.folder / "config.yaml"
    config.write_text("other: 1\neyes:\n" + re.sub(r"(?m)^(?=.)", "  ", config.read_text()))
    text = PARENT.format(snakefile=ROOT / "workflow/Snakefile", more=more)
    (project.folder / "Snakefile").write_text(text)
    return snakemake(project)


def test_a_dry_run_lists_the_shards_as_outputs_and_as_inputs(fresh):
    printed, _ = snakemake(fresh, "-n", "-s", ROOT / "Snakefile", "--configfile", "config.yaml")
    shard = r"results/s/features/lbp_riu2-8-2/choriocapillaris/b[01]-\w{16}\.parquet"
    written = re.findall(rf"output: ({shard})", printed)
    read = re.findall(shard, re.search(r"rule search:\n *input: (.*)", printed)[1])
    assert sorted(written) == sorted(read)
    assert len(read) == 2
    assert "wildcards: study=s, recipe=lbp_riu2-8-2, layer=choriocapillaris, batch=b0" in printed


def test_as_a_module_with_a_config_of_its_own(fresh, baseline):
    printed, status = as_module(fresh)
    assert status == 0, printed
    assert differing(fresh.results(), baseline.results()) == []
    assert (fresh.folder / "mine.csv").read_bytes() == baseline.results()["s/dry/metrics.csv"]
    assert "Nothing to be done" in snakemake(fresh)[0]


def test_a_module_under_a_prefix_is_refused(fresh):
    printed, status = as_module(fresh, 'prefix: "eyes"')
    assert status
    assert "Remove its `prefix`" in printed


@pytest.mark.skipif(Path(sys.prefix, "conda-meta").is_dir(), reason="this is a conda environment")
def test_sdm_conda_is_refused_outside_conda(fresh):
    assert "--sdm conda: jobs need retinaflow" in fresh.command("run", "--sdm", "conda", fails=True)


def test_the_manuals_picture_has_the_workflows_rules_and_edges(tmp_path):
    """Of a study of each shape, since Snakemake draws only the rules that have jobs."""
    config = ROOT / "tests/data/lint/config.yaml"
    shutil.copytree(config.parent, tmp_path, dirs_exist_ok=True)
    command = [*SNAKEMAKE, "-s", ROOT / "Snakefile", "--configfile", "config.yaml", "--rulegraph"]
    graph = subprocess.check_output(command, cwd=tmp_path, text=True)
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    picture = (ROOT / "docs/rules.svg").read_text()
    drawn = set(re.findall(r"<title>(\w+)&#45;&gt;(\w+)</title>", picture))
    assert drawn <= edges
    assert {rule for edge in drawn for rule in edge} == set(names.values()) - {"default", "stamp"}
