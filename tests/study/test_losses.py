from pathlib import Path

from retinaflow.study.cohort import build_study
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import StudySettings


def test_a_task_knows_the_class_and_cause_of_each_sample_that_it_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n},p{n},{'ab'[n % 2]},Leeds" for n in range(11)] + [
        "11,p11,a,York",
        "12,p12,c,Leeds",
    ]
    Path("s.csv").write_text("\n".join(["sample,patient,label,site", *rows]))
    for name in [*(f"{n}_{layer}" for n in range(7) for layer in ("sup", "deep")), "7_sup", "8_x"]:
        Path(f"{name}.png").touch()
    settings = StudySettings(
        method="any",
        samples="s.csv",
        path="{sample}_{layer}.png",
        layers=["sup", "deep"],
        exclude={"6": "blurred", "9": "withdrew"},
        tasks={"t": {"classes": ["a", "b"], "positive": "b", "where": {"site": "Leeds"}}},
    )
    study = build_study("s", 0, settings, SheetRules("layer"), None, lambda *keys: "config")
    assert study.problems == []
    assert study.tasks[0].lost == {
        "6": ("a", "excluded"),
        "7": ("b", "missing_layer"),
        "8": ("a", "no_file"),
        "9": ("b", "excluded"),
        "10": ("a", "no_file"),
    }
