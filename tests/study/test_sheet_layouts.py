"""Workbooks of several tabs, and tables whose labels and files are on different rows."""

from pathlib import Path

import openpyxl
import pytest

from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import ApplySettings
from retinaflow.study.sheet import read_sheet

REDCAP = {"sample": "record_id", "patient": "record_id", "label": "dx", "path": "file"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abcd":
        Path(f"{name}.png").touch()


def read(text, **source):
    Path("s.csv").write_text(text.replace("|", "\n"))
    return read_sheet(ApplySettings(samples="s.csv", **source), SheetRules("layer"))


def read_book(contents, hidden=(), **source):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, text in contents.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in text.split("|"):
            tab.append(row.split(","))
    book.save("s.xlsx")
    return read_sheet(ApplySettings(samples="s.xlsx", **source), SheetRules("layer"))


def labels(sheet):
    assert sheet.problems == []
    return {sample.id: sample.label for sample in sheet.samples}


def test_the_one_visible_tab_that_fits_is_read():
    tabs = {
        "old": "sample,label,path,note|1,stale,a.png,x",
        "clinical": "sample,patient,label,age,sex|1,p,other,60,F",
        "template": "sample,patient,label,path,note",
        "eyes": "sample,label,path|1,DR,a.png",
    }
    assert labels(read_book(tabs, hidden=["old"])) == {"1": "DR"}
    assert labels(read_book(tabs, hidden=["old"], tabs="OLD")) == {"1": "stale"}


def test_several_tabs_that_fit_must_be_named():
    tabs = {"Leeds": "sample,path|1,a.png", "York": "Title|path,sample,age|b.png,2,60"}
    assert 'as in tabs: ["Leeds", "York"]' in str(*read_book(tabs).problems)
    assert labels(read_book(tabs, tabs="York")) == {"2": ""}
    both = read_book(tabs, tabs=["Leeds", "York"], columns={"label": "tab"})
    assert labels(both) == {"1": "Leeds", "2": "York"}
    assert both.samples[1].scans[0].origin == "s.xlsx, tab York, row 3"


def test_a_fault_in_tabs_is_named():
    tabs = {"Leeds": "sample,path|1,a.png", "York": "sample,file|2,b.png"}
    assert "no tab 'Yrok'. Write 'York'" in str(*read_book(tabs, tabs="Yrok").problems)
    assert "tab York: has no column 'path'" in str(*read_book(tabs, tabs=list(tabs)).problems)
    assert "not a workbook" in str(*read("sample,path|1,a.png", tabs="Leeds").problems)


@pytest.mark.parametrize("blank", ["", "NA"])
@pytest.mark.parametrize("source", [{}, {"path": "{file}"}])
def test_a_record_lends_its_cells_to_its_scans(blank, source):
    rows = ["1,_,1,61,_", "1,imaging,_,_,a.png", "2,imaging,_,_,b.png", "2,_,0,70,_", "3,_,1,50,_"]
    for order in (rows, rows[::-1]):
        text = "record_id,redcap_repeat_instrument,dx,age,file|" + "|".join(order).replace(
            "_", blank
        )
        sheet = read(text, columns=REDCAP, **source)
        assert labels(sheet) == {"1": "1", "2": "0"}
        assert [sample.values["age"] for sample in sheet.samples] == ["61", "70"]
        assert [flag[:2] for flag in sheet.flags] == [("3", "no_file")]
        assert [sample.label for sample in sheet.absent] == ["1"]


def test_a_patients_row_describes_each_eye_and_an_eyes_row_only_that_one():
    text = "patient,eye,label,hba1c,path|p,,,6,|p,,,8,|p,R,DR,,|p,L,ok,,|p,R,,,a.png|p,L,,,b.png"
    sheet = read(text)
    assert labels(sheet) == {"p_OD": "DR", "p_OS": "ok"}
    assert set(sheet.samples[0].differing["hba1c"]) == {"6", "8"}


def test_labels_and_files_may_both_have_a_column_for_each_eye():
    columns = {"label": {"OD": "dx r", "OS": "dx l"}, "path": {"OD": "r", "OS": "l"}}
    sheet = read(
        "patient,dx r,dx l,r,l|p,DR,ok,,|p,,,a.png,b.png|q,DR,,,|q,,,c.png,", columns=columns
    )
    assert labels(sheet) == {"p_OD": "DR", "p_OS": "ok", "q_OD": "DR"}
    assert sheet.flags == []


def test_rows_that_disagree_or_forget_a_file_are_still_faults():
    (problem,) = read("sample,label,path|1,DR,|1,ok,a.png").problems
    assert "row 3: its label is both 'ok' and 'DR' (in s.csv, row 2)" in str(problem)
    (problem,) = read("sample,label,layer,path|1,DR,,|1,,sup,a.png|1,,deep,").problems
    assert "row 4: has no path" in str(problem)


def test_a_pattern_finds_an_id_that_was_saved_as_a_float():
    Path("12.png").touch()
    assert labels(read("sample,label|12.0,DR", path="{sample}.png")) == {"12.0": "DR"}


def test_the_redcap_case(cases):
    for name in "123":
        Path(f"{name}.png").touch()
    sheet = read((cases / "sheets/redcap.csv").read_text(), columns=REDCAP)
    assert sheet.problems == [] and [each.label for each in sheet.samples] == ["1", "0", "1"]
