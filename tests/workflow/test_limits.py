"""Input past a limit gets its message from a process that has no memory to swallow it."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

CAP = 1 << 30
STUDY = "studies:\n  s:\n    method: octa_texture\n    samples: s.csv\n"


def rows(folder):
    (folder / "s.csv").write_text("sample,path\n" + "a,a.png\n" * 3_000_000)
    return STUDY


def pixels(folder):
    Image.new("1", (20_000, 10_000)).save(folder / "a.png", compress_level=1)
    (folder / "s.csv").write_text("sample,path\na,a.png\n")
    return STUDY


def candidates(folder):
    Image.new("L", (32, 32)).save(folder / "a.png")
    lines = [f"{n},{n},{'ab'[n % 2]},l{layer},a.png\n" for n in range(6) for layer in range(30)]
    (folder / "s.csv").write_text("sample,patient,label,layer,path\n" + "".join(lines))
    return STUDY + "    tasks: {t: {classes: [a, b], positive: b}}"


def bins(folder):
    return STUDY + "    descriptors: {lbp: [[32, 4]]}"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    ("write", "words"),
    [
        (rows, "more than 200,000 rows"),
        (pixels, "more than 67,108,864 pixels"),
        (candidates, "over 500,000 candidates"),
        (bins, "less than or equal to 16"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, write, words):
    (tmp_path / "config.yaml").write_text(write(tmp_path))
    done = subprocess.run(
        [Path(sys.executable).with_name("retinaflow"), "check", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert words in done.stderr
    assert "Traceback" not in done.stderr
