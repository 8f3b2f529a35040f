"""Draw docs/rules.svg from the workflow's own rule graph. It needs Graphviz."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
LEFT_OUT = {"all", "default", "stamp"}
MEASURING = {"measure", "measure_layer", "segment"}
STYLE = 'node [shape=box, style=rounded, fontname="sans-serif", fontsize=11]; edge [color=gray40]'

with TemporaryDirectory() as folder:
    shutil.copytree(ROOT / "tests/data/lint", folder, dirs_exist_ok=True)
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--rulegraph"]
    graph = subprocess.check_output(
        [*command, "--configfile", "config.yaml"], cwd=folder, text=True
    )
names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
lines = [f"{a} -> {b}" for a, b in sorted(edges) if not {a, b} & LEFT_OUT]
reduced = subprocess.check_output(["tred"], input=f"digraph {{{'; '.join(lines)}}}", text=True)
# The shards' way into the searches is what the picture is for, though a longer path implies it.
shards = "; ".join(f"{rule} -> search" for rule in sorted(MEASURING))
dot = f"strict digraph rules {{rankdir=LR; {STYLE}; {shards}; {reduced.partition('{')[2]}"
subprocess.run(["dot", "-Tsvg", "-o", ROOT / "docs/rules.svg"], input=dot, text=True, check=True)
