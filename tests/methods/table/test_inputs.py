import numpy as np
import pandas as pd
import pytest
from support.clinic import GRADES, clinic_table, read_studies

from retinaflow.pipeline.jobs.inspect import inspect_samples
from retinaflow.study.quality import find_twins


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(table, inputs, **keys):
        study = {"method": "table", "samples": "t.csv", "inputs": inputs}
        study |= {"tasks": {"grade": {"classes": GRADES}}} | keys
        project = read_studies(tmp_path, {"t": table}, s=study)
        return project.methods[0], " ".join(problem.what for problem in project.problems)

    return read


def cautions(method):
    return list(method.cautions(method.study.tasks[0]))


def test_a_pattern_takes_neither_the_label_nor_who_and_where(read):
    table = clinic_table().rename(columns={"label": "Dx", "patient": "MRN"}).assign(site="A")
    method, faults = read(table, "*", columns={"label": "Dx", "patient": "MRN"})
    assert (method.inputs, faults) == (["age", "hba1c", "rnfl_i", "rnfl_s", "smoker"], "")
    assert method.categories == ["smoker"]
    assert cautions(method) == []
    assert "'dx' is the label" in read(table, ["Dx"], columns={"label": "Dx", "patient": "MRN"})[1]
    assert "no column 'hbac1'" in read(clinic_table(), ["age", "hbac1"])[1]


def test_cells_as_people_type_them(read):
    table = clinic_table().astype(object)
    table.loc[0, ["age", "hba1c", "smoker"]] = [">90", "7,5", " YES"]
    table.loc[1, ["age", "hba1c", "smoker"]] = ["n/a", "-", "yes"]
    table.loc[2, "smoker"] = "unknown"
    method, faults = read(table, ["age", "hba1c", "smoker"])
    first, second, third = map(method.extractors()[0].measure, method.study.samples[:3])
    assert not faults
    assert np.isnan(first.features["age"]) and first.features["hba1c"] == 7.5
    assert first.features["smoker"] == second.features["smoker"]
    assert np.isnan([second.features["hba1c"], third.features["smoker"]]).all()
    assert [flag.check for each in (first, second, third) for flag in each.flags] == [
        "not_a_number"
    ]


def test_a_point_among_decimal_commas_is_not_guessed_at(read, tmp_path):
    (tmp_path / "de.csv").write_text("patient;hba1c;cells\n1;6,4;2.450\n2;7,1;980\n")
    faults = read(clinic_table(), ["hba1c", "cells"], samples="de.csv", tasks={})[1]
    assert faults == "cells is '2.450', which can be read two ways"


def test_rows_of_one_sample_must_agree(read):
    table = clinic_table().drop(columns="eye")
    assert read(table, ["age"])[1] == ""
    assert "the rows of sample P000 differ in rnfl_s" in read(table, ["age", "rnfl_s"])[1]


@pytest.mark.parametrize("codes", [["E11.9", "E11.32", "E11.34"], [30, 10, 20], ["", "a", "b"]])
def test_a_recoded_label_is_refused_despite_a_slip(read, codes):
    table = clinic_table()
    table["code"] = table["label"].map(dict(zip(GRADES, codes, strict=True)))
    table.loc[0, "code"] = codes[1]
    assert "'code' is the label of task grade in disguise" in read(table, ["age", "code"])[1]
    method, faults = read(table, ["age", "code"], trusted=["code"])
    assert (faults, cautions(method)) == ("", [])


def test_an_input_that_gives_one_class_away_earns_a_warning(read):
    table = clinic_table()
    severe, noise = table["label"] == "severe", np.random.default_rng(0).random(len(table))
    table = table.assign(dose=np.where(severe, noise, np.nan), score=noise - 2 * severe)
    method, faults = read(table, ["age", "dose", "score"])
    assert not faults
    assert [text.split(" from")[0] for text in cautions(method)] == [
        "The input dose alone tells severe",
        "The input score alone tells severe",
    ]
    two = {"t": {"classes": ["none", "severe"], "positive": "severe"}}
    assert "'dose' is the label" in read(table, ["dose"], tasks=two)[1]


def test_neither_an_id_nor_luck_among_few_patients_is_taken_for_the_label(read):
    table = clinic_table(9).assign(name=lambda t: "Mx " + t["patient"])
    noise = np.random.default_rng(0).integers(2, size=(9, 300)).repeat(2, axis=0)
    method, faults = read(table.join(pd.DataFrame(noise).add_prefix("x")), ["name", "x*"])
    assert (faults, cautions(method)) == ("", [])
    method, faults = read(clinic_table().assign(name=lambda t: "Mx " + t["patient"]), ["name"])
    assert (faults, cautions(method)) == ("", [])


def test_only_a_row_of_many_decimals_is_known_when_it_is_entered_twice(read):
    table = clinic_table()
    vectors = np.random.default_rng(0).normal(size=(len(table), 8))
    vectors[10] = vectors[0]
    table = table.join(pd.DataFrame(vectors).add_prefix("e"))
    for inputs, expected in ((["age", "smoker"], []), (["e?"], [["P005_OD", "P000_OD"]])):
        method = read(table, inputs)[0]
        rows = inspect_samples(method.study.samples, method.modality).pictures
        assert find_twins(pd.DataFrame(rows))[["sample", "twin"]].to_numpy().tolist() == expected
