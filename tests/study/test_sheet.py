import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from retinaflow.study.samples import SheetRules
from retinaflow.study.sheet import SheetSource, number, read_sheet

LAYERED = SheetRules(slot="layer")
TIMED = SheetRules(slot="time_s", numbers=("time_s",), files=("mask",))
EXPORT = {
    "path": "export/{patient}_*_{date}_*_{eye}_{layer}.bmp",
    "columns": {"patient": "MRN", "label": {"OD": "Dx OD", "OS": "Dx OS"}},
}


@pytest.fixture
def read(tmp_path):
    folder = tmp_path / "Zoë's [eyes] (1)"

    def read(text, files="a.png b.png c.png d.png", rules=LAYERED, exclude=(), **source):
        for name in files.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        (folder / "s.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
        source = SheetSource(samples=f"{folder.name}/s.csv", **source)
        return read_sheet(source, rules, tmp_path, exclude=exclude)

    return read


def summary(sheet):
    assert sheet.problems == []
    return {
        s.id: (s.patient, s.eye, s.label, *(Path(scan.path).name for scan in s.scans))
        for s in sheet.samples
    }


def test_ids_stay_text_and_words_get_one_spelling(read):
    rows = ["007,p,right,DR,a.png", "7,P,O.S.,dr ,b.png", "NA,q,R,DR,c.png", "a/b,r,n/a,,d.png"]
    for order in (rows, rows[::-1]):
        sheet = read("|".join(["Sample,Patient,Eye,Label,Path", *order]))
        assert list(summary(sheet).items()) == [
            ("007", ("P", "OD", "DR", "a.png")),
            ("7", ("P", "OS", "DR", "b.png")),
            ("NA", ("q", "OD", "DR", "c.png")),
            ("a/b", ("r", "", "", "d.png")),
        ]
    assert sheet.layers == ("image",)


def test_paths_written_on_another_system_are_found(read):
    sheet = read("sample,path|1,Scans\\A.PNG|2,é.png", "scans/a.png e\u0301.png")
    assert sheet.problems == []
    assert [Path(sample.scans[0].path).exists() for sample in sheet.samples] == [True, True]


def test_listed_layers_choose_and_order_the_scans(read):
    text = "sample,layer,path,note|1,Deep,a.png,x|1,sup,b.png,y|1,outer,gone.png,|2,outer,c.png,"
    sheet = read(text, layers=["SUP", "deep"])
    assert summary(sheet) == {"1": ("", "", "", "b.png", "a.png")}
    assert [scan.layer for scan in sheet.samples[0].scans] == list(sheet.layers) == ["SUP", "deep"]
    assert sheet.samples[0].values == {"sample": "1"}
    assert [flag[:3] for flag in sheet.flags] == [("2", "missing_layer", "excluded")]


def test_another_clinic_has_its_own_words(read):
    sheet = read(
        "Nr;Befund|1;gesund|2;2|3;other",
        "SCP/1.png SCP/2.png SCP/3.png",
        columns={"sample": "nr", "label": "Befund"},
        path="{layer}/{sample}.png",
        layers={"superficial": "SCP"},
        labels={"NORMAL": "Gesund", "DR": [1, 2]},
    )
    assert [sample.label for sample in sheet.samples] == ["NORMAL", "DR", "other"]
    assert {sample.scans[0].layer for sample in sheet.samples} == {"superficial"}


def test_frames_are_in_order_of_time(read):
    text = "sample;time_s;path;mask|1;1:30;a.png;d.png|1;9,5;b.png;|1;100;c.png;"
    (sample,) = read(text, rules=TIMED).samples
    assert [scan.values["time_s"] for scan in sample.scans] == ["9.5", "90", "100"]
    assert Path(sample.scans[1].values["mask"]).exists()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,path|1,a.png", {}, "no column 'sample'"),
        ("sample,file|1,a.png", {}, "no column 'path'"),
        ("sample,path,Disease|1,a.png,x", {"columns": {"label": "Diseas"}}, "Write 'disease'"),
        ("sample,path|1,a.png|1,b.png", {}, "row 3: sample '1' is there twice"),
        ("sample,path|,a.png", {}, "row 2: has no sample"),
        ("sample,path|1,", {}, "row 2: has no path"),
        ("sample,path|1," + "x" * 300, {}, "row 2: there is no file"),
        ("sample,path,eye|1,a.png,both", {}, "'both' is not an eye"),
        ("sample,patient,layer,path|1,p,x,a.png|1,q,y,b.png", {}, "patient 'q', but 'p'"),
        ("sample,layer,path,label|1,deep,a.png,x|2,,b.png,x", {}, "row 3: has no layer"),
        ("sample,layer,path|1,deep,a.png", {"layers": ["depe"]}, "Write 'deep'"),
        ("sample,label,path|1,ok,a.png", {"labels": {"ok": "NORMAL"}}, "none of the words"),
        ("sample,time_s,path|1,60,a.png|1,1:00,b.png", {"rules": TIMED}, "twice for time_s 60"),
        ("sample,time_s,path|1,late,a.png", {"rules": TIMED}, "'late', not a number"),
        ('sample,time_s,path|1,"1,200",a.png', {"rules": TIMED}, "read two ways"),
        ("sample,time_s,path|1,01:30:00,a.png", {"rules": TIMED}, "m:ss for h:mm"),
        ("sample,time_s,path,mask|1,5,a.png,m.png", {"rules": TIMED}, "no file '"),
        ("sample|x", {"path": "{sample}.png"}, "no file fits .* found 'a.png'"),
        ("sample|a", {"path": "*.png"}, "ties a file to a row"),
        ("sample,path|1,a.png", {"visits": "first"}, "no column 'date'"),
    ],
)
def test_a_fault_gives_one_problem(read, text, options, message):
    (problem,) = read(text, **options).problems
    assert re.search(message, str(problem))


def test_problems_come_together_and_exclusion_drops_a_samples_own(read):
    text = "sample,path|1,gone.png|2,lost.png|3,a.png|3,b.png"
    assert len(read(text).problems) == 3
    sheet = read(text, exclude={"1", "3"})
    assert [problem.where[-5:] for problem in sheet.problems] == ["row 3"]
    assert [sample.id for sample in sheet.samples] == ["1", "2", "3"]


def test_a_pattern_lists_what_found_no_match(read):
    files = "i/1_x.png i/10.PNG i/100.png i/._1.png i/Thumbs.db i/a/b.png"
    sheet = read("sample|1|10|2|a/b", files, path="i\\{sample}*.png")
    assert {name: row[3] for name, row in summary(sheet).items()} == {
        "1": "1_x.png",
        "10": "10.PNG",
        "a/b": "b.png",
    }
    assert sheet.unmatched[0] == "i/100.png: this file matches no row"
    assert sheet.unmatched[1].endswith("row 4: no file matches 2")
    assert [flag[:3] for flag in sheet.flags] == [("2", "no_file", "excluded")]


def test_a_pattern_finds_folders(read):
    sheet = read("patient|p", "p/R/1.png p/L/1.png", SheetRules(), path="{patient}/{eye}/")
    assert summary(sheet) == {"p_OD": ("p", "OD", "", "R"), "p_OS": ("p", "OS", "", "L")}


def export(*visits):
    return " ".join(
        f"export/{patient}_Doe_J_{date}_101500_Angio_{eye}_{layer}.bmp"
        for patient, date, eye in visits
        for layer in ("ILM_OPL", "Deep")
    )


@pytest.mark.parametrize(
    ("visits", "dates"),
    [
        ("first", ["2023-12-31"]),
        ("last", ["2024-02-01"]),
        ("all", ["2023-12-31", "2024-02-01"]),
    ],
)
def test_a_device_export_with_one_row_per_patient(read, visits, dates):
    table = "MRN,Dx OD,Dx OS,Age|1,DR,normal,60|P_2,,AMD,70"
    files = export(
        ("1", "01-02-2024", "OD"),
        ("1", "31-12-2023", "OD"),
        ("1", "01-02-2024", "L"),
        ("P_2", "20240105", "OS"),
    )
    sheet = read(table, files, visits=visits, **EXPORT)
    assert {name: row[:3] for name, row in summary(sheet).items()} == {
        **{f"1_OD_{date}": ("1", "OD", "DR") for date in dates},
        "1_OS_2024-02-01": ("1", "OS", "normal"),
        "P_2_OS_2024-01-05": ("P_2", "OS", "AMD"),
    }
    assert sheet.layers == ("Deep", "ILM_OPL")
    assert sheet.samples[-1].values["age"] == "70"
    assert (len(sheet.flags), sheet.unmatched) == (2 - len(dates), [])


def test_visits_and_dates_are_never_guessed(read):
    table = "MRN,Dx OD,Dx OS|1,DR,"
    files = export(("1", "01022024", "OD"), ("1", "02012024", "OD"))
    assert "date_format" in str(*read(table, files, **EXPORT).problems)
    assert "several visits" in str(*read(table, files, date_format="%m%d%Y", **EXPORT).problems)
    (first,) = read(table, files, date_format="%m%d%Y", visits="first", **EXPORT).samples
    assert "01022024" in first.scans[0].path


def test_a_birth_date_is_not_taken_for_the_visit(read):
    files = "export/1_Doe_19500102_F_20240304_x_OD_deep.bmp"
    sheet = read("MRN,Dx OD,Dx OS|1,DR,", files, **EXPORT)
    assert "could be 1950-01-02 or 2024-03-04" in str(*sheet.problems)


@pytest.mark.parametrize(
    "source",
    [
        {"path": "{sample.png"},
        {"date_format": "DD/MM/YYYY"},
        {"columns": {"label": {"both": "Dx"}}},
        {"labels": {"a": "x", "b": ["X"]}},
        {"layers": []},
        {"layer": ["deep"]},
    ],
)
def test_an_impossible_source_is_refused(source):
    with pytest.raises(ValidationError):
        SheetSource(samples="s.csv", **source)


def test_numbers_as_people_write_them():
    written = {"3,87": 3.87, "1.234,5": 1234.5, "1,234.5": 1234.5, "1\u00a0234": 1234, "−2": -2}
    written |= {"1:05,5": 65.5, "1:00:01": 3601, "1e3": 1000}
    written |= dict.fromkeys(["", "nan", "inf", "1e999", "1_0", "1,2,3", "1:75", "5 mm"])
    assert {text: number(text) for text in written} == written


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_read_with_a_point_or_a_comma(value):
    assert number(repr(value)) == number(repr(value).replace(".", ",")) == value


def test_the_authors_workbook_gives_the_samples_of_the_plain_sheet(real_data):
    folder = real_data / "octa500-3mm"
    workbook = SheetSource(
        samples="Text labels.xlsx",
        columns={"sample": "ID", "patient": "ID", "label": "Disease", "eye": "OS/OD"},
        layers=["ILM_OPL"],
        path="{layer}/{sample}.png",
    )
    plain = read_sheet(SheetSource(samples="samples.csv"), LAYERED, folder)
    assert summary(read_sheet(workbook, LAYERED, folder)) == summary(plain)
    assert Counter(s.label for s in plain.samples) == {"NORMAL": 160, "DR": 29, "AMD": 6, "CNV": 5}


def test_unlabelled_exports_need_no_layer(real_data):
    sheet = read_sheet(SheetSource(samples="samples.csv"), LAYERED, real_data / "octa-exports")
    assert (len(summary(sheet)), sheet.layers) == (7, ("deep", "image", "superficial"))


def test_a_pattern_finds_the_files_of_a_real_sheet(real_data, tmp_path):
    folder = real_data / "octa500-multislab"
    plain = read_sheet(SheetSource(samples="samples.csv"), LAYERED, folder)
    (tmp_path / "s.csv").write_text("\n".join(["sample", *summary(plain)]))
    source = SheetSource(samples="s.csv", path=f"{folder}/OCTA_*/OCTA({{layer}})/{{sample}}.bmp")
    found = read_sheet(source, LAYERED, tmp_path)
    paths = [[scan.path for s in sheet.samples for scan in s.scans] for sheet in (plain, found)]
    assert paths[0] == paths[1]
    assert len(paths[0]) == 30
