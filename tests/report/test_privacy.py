import re

import pytest

from retinaflow.methods.octa_rings.settings import Settings
from retinaflow.report.aliases import make_aliases, without_ids
from retinaflow.report.public_config import public_settings
from retinaflow.study.samples import Sample
from retinaflow.study.settings import StudySettings

SAMPLES = [
    Sample(f"s{n}", (), f"{n}", values={"mrn": f"{n}", "name": f"Roe {n}", "site": "Leeds"})
    for n in range(10)
]


def test_aliases_hold_no_number_and_are_never_an_id_or_used_twice():
    ids = {"sample": {"alias-bbb", "ALIAS-BBC", *map(str, range(9000))}, "patient": {"P08", "1"}}
    aliases = make_aliases(ids)
    names = [name for kind in aliases.values() for name in kind.values()]
    assert len(set(names)) == 9004
    assert all(re.fullmatch("alias-[a-z]+", name) for name in names)
    few = make_aliases({"sample": {"alias-bbb", "ALIAS-BBC"}})["sample"]
    assert set(few.values()) == {"alias-bbd", "alias-bbf"}


def test_ids_are_hidden_in_free_text():
    text = without_ids("same eye as p1_OD (P1), not P10", ["P1", "P1_OD", "me"])
    assert text == "same eye as … (…), not P10"


@pytest.mark.parametrize(
    ("columns", "where"),
    [
        ({}, {"Patient": ["3", "4"]}),
        ({"patient": "MRN"}, {"mrn": {"min": 2}}),
        ({"sample": {"OD": "MRN", "OS": "other"}}, {"MRN": {"min": 2}}),
        ({}, {"name": ["Roe 3"]}),
    ],
)
def test_a_filter_on_ids_is_hidden_whatever_their_column_is_called(columns, where):
    filters = where | {"site": "Leeds"}
    settings = StudySettings(
        method="any",
        samples="s.csv",
        columns=columns,
        tasks={"t": {"where": filters}},
        validation={"test": filters},
    )
    shown = public_settings(settings, SAMPLES)
    expected = dict.fromkeys(where, "…") | {"site": ["Leeds"]}
    assert shown["tasks"]["t"]["where"] == shown["validation"]["test"] == expected


def test_a_count_or_a_class_is_not_taken_for_a_path_or_an_id():
    classes = {"control": ["0"], "patient": ["1"]}
    settings = Settings(
        method="octa_rings",
        samples="s.csv",
        lime={"samples": 700},
        tasks={"t": {"classes": classes}},
        apply={"b": "b.csv"},
    )
    shown = public_settings(settings, SAMPLES)
    assert (shown["lime"]["samples"], shown["tasks"]["t"]["classes"]) == (700, classes)
    assert shown["samples"] == shown["apply"]["b"]["samples"] == "…"
