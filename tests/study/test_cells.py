"""A cell means the same within a sheet, across sheets and in the config."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinaflow.cli.check import check_project
from retinaflow.errors import InputError
from retinaflow.pipeline.jobs.rows import patient_groups
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import read_project
from retinaflow.study.sheet_cells import match_ids, match_patients, person_keys, value_key
from retinaflow.study.tasks import class_for_label

EYES = range(12)
TASK = "classes: [a, b], positive: b"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_sheet(name="s.csv", eyes=EYES, **columns):
    """Eyes of two layers. A column is a list that repeats; a pair gives each layer its own cell."""
    plain = {"sample": [f"e{n}" for n in eyes], "patient": [f"P{n:02}" for n in eyes]}
    columns = plain | {"label": ["a", "b"]} | columns
    with Path(name).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, "layer", "path"])
        for n in eyes:
            for depth, layer in enumerate(("sup", "deep")):
                cells = [values[n % len(values)] for values in columns.values()]
                cells = [cell[depth] if isinstance(cell, tuple) else cell for cell in cells]
                writer.writerow([*cells, layer, f"{n}{layer}.png"])
                Path(f"{n}{layer}.png").touch()


def read(task=TASK, keys="", top=""):
    study = f"method: octa_texture, samples: s.csv, tasks: {{t: {{{task}}}}}, {keys}"
    Path("c.yaml").write_text(f"studies:\n  s: {{{study}}}\n{top}")
    return read_project(["c.yaml"])


def study(*args, **options):
    project = read(*args, **options)
    assert project.problems == []
    return project.studies[0]


def problems(*args, **options):
    return "\n".join(map(str, read(*args, **options).problems))


def chosen(where):
    return {int(sample.id[1:]) for sample in study(f"{TASK}, where: {where}").tasks[0].samples}


def arguments(stage, keys):
    project = read(keys=keys)
    assert project.problems == []
    return next(job for job in Plan(project).jobs if job.rule == stage).arguments


def in_order(by_sample):
    return [by_sample[f"e{n}"] for n in range(len(by_sample))]


@pytest.mark.parametrize("second", ["p{:02}", "P-{:02}", "P{}"])
def test_a_further_sheet_may_spell_the_training_patients_otherwise(second):
    write_sheet()
    patients = [second.format(n) for n in (1, 2, 50)]
    write_sheet("new.csv", range(4), patient=[*patients, "NA"])
    assert "2 patient ids" in problems(keys="apply: {b: new.csv}")
    entry = "apply: {b: {samples: new.csv, same_patients: %s}}"
    assert arguments("apply", entry % "true").seen == ["", *patients[:2]]
    assert arguments("apply", entry % "false").seen == []


def test_a_site_in_two_spellings_is_one_test_part():
    write_sheet(site=["Leeds", "Leeds", "leeds ", "York", "YORK", "York"])
    parts = {row[0]: row[-1] for row in arguments("split", "validation: {leave_out: site}").samples}
    assert in_order(parts) == (["Leeds"] * 3 + ["York"] * 3) * 2


def test_covariates_and_devices_get_one_spelling_and_one_way_to_be_missing():
    write_sheet(
        sex=["F", "f", "M", "M", "m", "NA"],
        smokes=["1", "1.0", "0", "0", "n/a", "-"],
        drusen=["none", "none", "None", "soft", "?", "soft"],
        hla=["+", "-", "NA"],
        device=["Avanti", "avanti", "Avanti", ("1", "2"), "#N/A", ("Triton", "NA")],
    )
    found = arguments("evaluate", "covariates: [sex, smokes, drusen, hla]")
    cells = found.covariates | found.acquisition
    assert {name: in_order(values)[:6] for name, values in cells.items()} == {
        "sex": ["F", "F", "M", "M", "M", ""],
        "smokes": ["1", "1", "0", "0", "", ""],
        "drusen": ["none", "none", "none", "soft", "", "soft"],
        "hla": ["+", "-", ""] * 2,
        "device": ["Avanti", "Avanti", "Avanti", "1 + 2", "", "Triton"],
        "site": [""] * 6,
    }


def test_words_among_ages_are_missing_and_those_that_say_more_are_flagged():
    write_sheet(eyes=range(20), age=["NA", "none", ">90", ">90", "refused", *range(45, 60)])
    ages = arguments("evaluate", "covariates: [age]").covariates["age"]
    assert in_order(ages) == [""] * 5 + [str(age) for age in range(45, 60)]
    flags = study(keys="covariates: [age]").flags
    assert [flag[:3] for flag in flags] == [(f"e{n}", "not_a_number", "note") for n in (2, 3, 4)]


def test_a_comma_that_may_mark_thousands_is_not_guessed_at():
    write_sheet(count=["1,200", *range(900, 911)])
    assert "row 3: count is '1,200', which can be read two" in problems(keys="covariates: [count]")
    assert "two ways" in problems(f"{TASK}, where: {{count: {{min: 5}}}}")
    write_sheet(count=["1,200", "0,5", *range(2, 12)])
    assert chosen("{count: {min: 1.2}}") == set(EYES) - {1}


@pytest.mark.parametrize("nobody", ["NA", "n/a", "unknown", "-", "None"])
def test_a_missing_patient_is_nobody(nobody):
    write_sheet(patient=[nobody, nobody, *range(10)])
    assert problems().count("has no patient") == 2


def test_a_number_is_one_label_however_it_is_written():
    write_sheet(label=["0", "1", "0.0", "1.0", "0", ("1,0", "1"), ("NA", "0"), "01"])
    for classes in ("[0, 1], positive: 1.0", "{0: 0, 1: [1, 1.0]}, positive: 1"):
        (task,) = study(f"classes: {classes}").tasks
        assert in_order(task.class_of) == ["0", "1"] * 6
    (task,) = study(keys="labels: {a: 0, b: 1.00}").tasks
    assert in_order(task.class_of) == ["a", "b"] * 6
    assert "named twice" in problems("classes: [0, 1, 1.0]")


@pytest.mark.parametrize("word", ["none", "None", "NA", "-"])
def test_a_word_for_nothing_can_be_a_class(word):
    write_sheet(label=[word, "mild"])
    (task,) = study(f"classes: ['{word.lower()}', mild], positive: mild").tasks
    assert in_order(task.class_of) == [word.lower(), "mild"] * 6


def test_a_new_sheets_labels_find_a_models_classes():
    classes = {"none": ["0"], "ill": ["1.0", "Wet"], "1": ["2"]}
    labels = {"0.0": "none", "None": "none", "1": "ill", "wet ": "ill", "2,0": "1", "3": "", "": ""}
    assert {label: class_for_label(label, classes) for label in labels} == labels


def test_like_patient_ids_share_a_fold_and_are_flagged():
    patients = ["001", "1", "P-01", "P01", "12-345", "12345", "1-11", "11-1", "7", "7.0", "8", "80"]
    write_sheet(patient=patients)
    found = study()
    assert {flag[:3] for flag in found.flags} == {
        (f"e{n}", "similar_patient_id", "warning") for n in range(6)
    }
    written = in_order({sample.id: sample.patient for sample in found.samples})
    assert written == [*patients[:9], "7", "8", "80"]
    rows = pd.DataFrame({"sample": [f"e{n}" for n in EYES], "patient": written})
    groups = patient_groups(rows, pd.DataFrame(columns=["sample", "twin"]))
    assert groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 4, 5, 5, 6, 7]


def test_like_ids_count_once_towards_the_fewest_patients():
    write_sheet(eyes=range(6), patient=["1", "2", "01", "3", "4", "5"])
    assert "class a has 2 patients" in problems()


@given(st.lists(st.text("0 1-._Pp", min_size=1, max_size=5), max_size=8))
def test_ids_match_in_any_order_and_each_matches_itself(ids):
    assert person_keys(ids) == person_keys(ids[::-1])
    assert match_ids(ids, ids) == match_patients(ids, ids) == {name: name for name in ids}


@given(st.integers(-(10**9), 10**9), st.integers(-(10**9), 10**9))
def test_numbers_share_a_key_only_if_they_are_equal(one, other):
    assert value_key(str(one)) == value_key(f"{one}.00") == value_key(f" {one},0")
    assert (value_key(str(one)) == value_key(str(other))) == (one == other)


def test_a_sample_passes_if_each_of_its_layers_does():
    write_sheet(
        signal=[(7, 8)] * 5 + [(6, "NA"), ("", 9), (5, 8), (8, 5), "NA", (4, 5), (10, 6)],
        grade=[("good", "Fair")] * 8 + [("good", "poor")] * 4,
    )
    assert chosen("{signal: {min: 6}}") == {0, 1, 2, 3, 4, 5, 6, 11}
    assert chosen("{signal: {min: 6, max: 9}}") == {0, 1, 2, 3, 4, 5, 6}
    assert chosen("{grade: [good, fair]}") == set(range(8))
    rows = arguments("split", "validation: {test: {signal: {max: 7}}}").samples
    assert {row[0] for row in rows if row[-1]} == {"e5", "e10"}
    only_sup = study(f"{TASK}, where: {{signal: {{min: 6}}}}", "layers: [sup]")
    assert "e8" in only_sup.tasks[0].class_of


def test_a_covariate_that_differs_between_layers_is_their_mean():
    write_sheet(signal=[(7, 8), (6, "NA"), (9, "9.0")])
    signals = arguments("evaluate", "covariates: [signal]").covariates["signal"]
    assert [float(text) for text in in_order(signals)] == [7.5, 6, 9] * 4


def test_a_sample_is_in_exactly_one_test_part():
    write_sheet(site=[("A", "B"), "NA", ("a", "A"), *"AAAABBBBB"])
    assert [p.what for p in read(keys="validation: {leave_out: site}").problems] == [
        "the rows of sample e0 differ in site (A, B)",
        "sample e1 has no site",
    ]


def test_a_value_that_the_sheet_lacks_is_an_error():
    write_sheet(site=["Leeds", "Leeds", "York", "York", "NA", "NA"], year=["2023.0", "2024"])
    expected = "no row of the sheet has the site 'Yrok'. Write 'York'"
    assert expected in problems(f"{TASK}, where: {{site: [Leeds, Yrok]}}")
    assert expected in problems(keys="validation: {test: {site: [Leeds, Yrok]}}")
    assert "the patient 'P1'" in problems(f"{TASK}, where: {{patient: [P00, P1]}}")
    assert chosen("{site: [leeds, na], year: [2023, 2024]}") == {0, 1, 4, 5, 6, 7, 10, 11}
    only_excluded = "exclude: {e2: x, e3: x, e8: x, e9: x}"
    assert problems(f"{TASK}, where: {{site: [Leeds, York, NA]}}", only_excluded) == ""


def test_check_counts_the_samples_that_pass(capsys):
    write_sheet(site=["Leeds"] * 7 + ["York"] * 5, patient=["01", *range(1, 12)])
    read(f"{TASK}, where: {{site: Leeds}}")
    with pytest.raises(InputError):  # the pictures are empty files
        check_project(Path("c.yaml"))
    printed = capsys.readouterr().out
    assert "task t: a 4, b 3" in printed
    assert "2 samples: Its patient id differs" in printed
    assert "left out" not in printed


def test_exclude_finds_an_id_in_any_case_but_never_another_sample():
    write_sheet(sample=["x", "X", "007", "7", "9.0", ("S5", "s5"), *(f"e{n}" for n in range(8))])
    found = study(keys="exclude: {X: why, 7: why, 9: why, E0: why}")
    assert {flag.sample for flag in found.flags} == {"X", "7", "9.0", "e0"}
    assert {"x", "007", "S5"} < {sample.id for sample in found.samples}
    assert "no sample '07'" in problems(keys="exclude: {07: why}")


def test_compare_pairs_patients_in_another_spelling():
    write_sheet()
    write_sheet("t.csv", patient=[f"p{n:02}" for n in EYES])
    other = f"  u: {{method: octa_texture, samples: t.csv, tasks: {{t: {{{TASK}}}}}}}\n"
    assert problems(top=other + "compare: [[s/t, u/t]]") == ""


def test_a_baseline_is_found_in_any_case_and_may_be_missing():
    rows = ["sample,patient,time_s,path,mask,baseline", "V1,P-1,9,a.png,NA,NA", "V2,P1,9,a.png,,v1"]
    Path("a.png").touch()
    Path("s.csv").write_text("\n".join(rows))
    Path("c.yaml").write_text("studies: {s: {method: fa_leakage, samples: s.csv}}")
    project = read_project(["c.yaml"])
    assert project.problems == []
    assert [s.scans[0].values.get("baseline") for s in project.studies[0].samples] == [None, "V1"]
