import pandas as pd
import pytest
from support.clinic import GRADES, clinic_table, read_studies

from retinaflow.pipeline.jobs.unite import Checks, united

TASKS = {"grade": {"classes": GRADES}}


@pytest.fixture
def fuse(tmp_path, monkeypatch):
    """The fused study of two sheets and its faults. A sheet with a `path` is of scans."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scan.png").touch()

    def study(name, table):
        keys = {"method": "table", "inputs": list(table.columns.intersection(["age", "code"]))}
        keys = {"method": "octa_texture"} if "path" in table else keys
        return keys | {"samples": f"{name}.csv", "visits": "all"}

    def fuse(a, b, **keys):
        fusion = {"method": "fusion", "sources": ["a", "b"]} | keys
        project = read_studies(
            tmp_path, {"a": a, "b": b}, f=fusion, a=study("a", a), b=study("b", b)
        )
        return project.studies[-1], " ".join(problem.what for problem in project.problems)

    return fuse


def sheet(header, *rows):
    table = pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))
    return table.assign(path="scan.png") if "age" not in table else table


def matches(study):
    return {s.id: (s.values["sample in a"], s.values["sample in b"]) for s in study.samples}


def test_a_patients_row_serves_both_eyes_and_gives_the_label(fuse):
    people = sheet("patient,label,age", "P-01,mild,60", "P-02,none,70", "P-04,none,50")
    scans = sheet("sample,patient,eye", "x,p1,R", "y,p1,L", "z,p2,R", "w,p3,R")
    study, faults = fuse(people, scans)
    assert not faults
    assert matches(study) == {"x": ("P-01", "x"), "y": ("P-01", "y"), "z": ("P-02", "z")}
    assert [(s.label, s.eye, s.values["age"]) for s in study.samples][1] == ("mild", "OS", "60")
    assert {flag.sample: flag.message[-4:] for flag in study.flags} == {"w": "in a", "P-04": "in b"}


def test_visits_are_matched_by_their_dates_however_written(fuse):
    scans = sheet(
        "sample,patient,eye,date", "x,1,OD,2024-03-20", "y,1,OD,2024-09-21", "z,1,OS,2024-03-20"
    )
    visits = sheet(
        "patient,eye,date,age", "1,OD,21/09/2024,61", "1,OD,20/03/2024,60", "1,OS,21/09/2024,61"
    )
    study, _ = fuse(scans, visits)
    assert [(s.id, s.values["age"]) for s in study.samples] == [("x", "60"), ("y", "61")]
    assert "sample x fits both" in fuse(scans.drop(columns="date"), visits)[1]


def ages(study):
    return {sample.id: sample.values["age"] for sample in study.samples}


@pytest.mark.parametrize(
    ("days", "keys", "taken"),
    [
        ((5, 17, 28), {}, {"x": "17"}),
        ((23, 17), {}, {"x": "17"}),  # the earlier of two that are equally far
        ((6, 5), {}, {"x": "6"}),
        ((5,), {}, {}),
        ((5,), {"within_days": 15}, {"x": "5"}),
        ((19, 21), {"within_days": 0}, {}),
    ],
)
def test_the_nearest_row_within_so_many_days_is_taken(fuse, days, keys, taken):
    scans = sheet("sample,patient,date", "x,1,2024-03-20", "y,2,2024-03-20")
    rows = [f"1,2024-03-{day:02},{day}" for day in days]
    study, faults = fuse(scans, sheet("patient,date,age", "2,2024-03-20,50", *rows), **keys)
    assert not faults and ages(study) == taken | {"y": "50"}
    checks = {flag.sample: flag.check for flag in study.flags}
    assert checks["x"] == ("days_apart" if taken else "missing_source") and "y" not in checks


def test_a_row_serves_both_eyes_on_their_days_but_one_visit_of_each(fuse):
    visits = ["x,1,OD,2024-03-20", "y,1,OS,2024-03-25", "z,1,OD,2024-03-27"]
    for order in (visits, visits[::-1]):
        scans = sheet("sample,patient,eye,date", *order)
        study, faults = fuse(scans, sheet("patient,date,age", "1,2024-03-21,60"))
        assert not faults and ages(study) == {"x": "60", "y": "60"}


def test_a_row_of_another_visit_is_not_taken_however_near(fuse):
    scans = sheet("sample,patient,visit,date", "x,1,before,2024-03-20")
    rows = sheet("patient,visit,date,age", "1,after,2024-03-21,61", "1,before,2024-03-15,60")
    assert ages(fuse(scans, rows)[0]) == {"x": "60"}


def test_scans_of_one_eye_are_matched_by_id_and_never_to_each_other(fuse):
    scans = sheet("sample,patient", "x,1", "y,1")
    assert matches(fuse(scans, scans[:1])[0]) == {"x": ("x", "x")}
    assert "the scan v of b fits several" in fuse(scans, sheet("sample,patient", "v,1"))[1]


def test_sheets_that_disagree_or_share_nobody_are_refused(fuse):
    scans = sheet("patient,label", "1,mild")
    assert "'mild', but 'none'" in fuse(scans, sheet("patient,label,age", "1,none,60"))[1]
    assert "no sample is in every source" in fuse(scans, sheet("patient,age", "2,60"))[1]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"sources": ["a", "c"]}, "'c' is no study"),
        ({"sources": ["a", "f"]}, "itself a fusion"),
        ({"samples": "a.csv"}, "`samples` belongs to each of its sources"),
        ({"tasks": TASKS, "apply": {"n": {"sources": {"a": "a.csv"}}}}, "it gives sheets for a"),
        ({"tasks": TASKS, "apply": {"n": "a.csv"}}, "patient ids with the study"),
    ],
)
def test_a_faulty_config_is_named(fuse, keys, fault):
    assert fault in fuse(clinic_table(), clinic_table(), **keys)[1]


def test_a_source_without_a_task_is_still_searched_for_the_label_in_disguise(fuse):
    table = clinic_table()
    coded = table.assign(code=table["label"].str.upper()).drop(columns="label")
    assert "'code' is the label of task grade" in fuse(table, coded, tasks=TASKS)[1]


def test_duplicates_are_united_through_a_copy_that_the_fusion_lacks_and_across_sources():
    def checks(hashes, *twins):
        pictures = pd.DataFrame({"sample": list(hashes), "hash": list(hashes.values())})
        pairs = pd.DataFrame(twins, columns=["sample", "twin"])
        return Checks(pictures.assign(blank=False), pd.DataFrame(), pairs)

    a = checks(
        {"lacking": "a", "1": "b", "2": "c", "3": "d", "4": "e"}, ("1", "lacking"), ("2", "lacking")
    )
    b = checks({"p": "", "q": "f", "r": "d"})
    links = {"a": {n: n for n in "1234"}, "b": {"1": "p", "2": "q", "3": "q", "4": "r"}}
    twins = united(links, {"a": a, "b": b}).twins
    assert sorted(twins.to_numpy().tolist()) == [["2", "1", False], ["4", "3", True]]
    rows = checks({"p": ""})
    assert united({"a": {"1": "p"}, "b": {"1": "p"}}, {"a": rows, "b": rows}).twins.empty
