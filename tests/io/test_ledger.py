import os

import pytest

from retinaflow.errors import InputError
from retinaflow.io import ledger
from retinaflow.io.adoption import adopt_predictions
from retinaflow.io.ledger import Ledger


def write(folder, **files):
    with Ledger(folder).writing("report") as outputs:
        for name, text in files.items():
            outputs.add(folder / name, text.encode())


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_our_files_are_replaced_and_dropped_but_not_those_that_were_edited(tmp_path):
    write(tmp_path, a="1", b="1", c="1")
    (tmp_path / "c").write_text("edited")
    write(tmp_path, a="2")
    assert contents(tmp_path) == {"a": "2", "c": "edited"}


def test_one_foreign_file_keeps_all_as_they_were(tmp_path):
    write(tmp_path, a="1", b="1")
    (tmp_path / "z").write_text("mine")
    with pytest.raises(InputError, match="z: would be replaced"):
        write(tmp_path, a="2", z="2")
    assert contents(tmp_path) == {"a": "1", "b": "1", "z": "mine"}


def test_after_a_kill_both_versions_are_ours(tmp_path, monkeypatch):
    write(tmp_path, a="1", b="1")
    write_bytes = ledger.write_bytes

    def die_at_b(path, content):
        if path.name == "b":
            raise KeyboardInterrupt
        write_bytes(path, content)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(ledger, "write_bytes", die_at_b)
        write(tmp_path, a="2", b="2")
    assert contents(tmp_path) == {"a": "2", "b": "1"}
    write(tmp_path, a="3", b="3")
    assert contents(tmp_path) == {"a": "3", "b": "3"}


def test_the_predictions_of_0_1_0_are_ours_but_not_a_later_file_beside_them(tmp_path):
    (tmp_path / "predictions.csv").write_text("sample,patient,label,predicted,p_a,flags\n")
    (tmp_path / "qc.csv").write_text("sample,check,severity,message\n")
    (tmp_path / "metrics.csv").write_text("protocol,metric,value,low,high\n")
    for name in ("predictions.csv", "qc.csv"):
        os.utime(tmp_path / name, (1e9, 1e9))
    adopt_predictions(known := Ledger(tmp_path), "predict")
    assert sorted(path.name for path in known.files("predict")) == ["predictions.csv", "qc.csv"]
