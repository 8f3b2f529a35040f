import runpy

import pytest
from support.places import ROOT

from retinaflow.framework import dictionary
from retinaflow.framework.dictionary import (
    Dictionary,
    Entry,
    Term,
    describe_columns,
    dictionary_module,
    dictionary_of,
)
from retinaflow.framework.method import FOLDER, method_names
from retinaflow.pipeline.fingerprint import imported

EXAMPLE = Dictionary(
    [
        Entry("{slab}_{length}", "{slab} thickness", "{length}", "The mean.", "main"),
        Entry("{layer}_density", "Density, {layer}", "%", "Of all pixels.", "standard"),
        Entry("{layer}_ring{ring}_density", "Density, {layer}, ring {ring}", "%", "In a ring."),
        Entry("gcl+ipl.sd", "Spread", "", "As written.", "technical"),
    ],
    {
        "slab": {"retina": Term("retina", "from the ILM to BM"), "rnfl": "RNFL"},
        "length": {"um": "µm", "px": "px"},
    },
)
DESCRIBED = [name for name in method_names() if dictionary_of(name).entries]


def test_fields_are_filled_in():
    definition = "The mean. Retina: from the ILM to BM."
    expected = Entry("retina_um", "Retina thickness", "µm", definition, "main")
    assert EXAMPLE.look_up("retina_um") == (0, expected)
    assert EXAMPLE.look_up("rnfl_px")[1][1:4] == ("RNFL thickness", "px", "The mean.")
    assert EXAMPLE.look_up("choroid_um") is None
    assert EXAMPLE.look_up("gcl+ipl.sd")[0] == 3
    assert EXAMPLE.look_up("gcl+ipl_sd") is None


def test_a_free_field_does_not_swallow_what_another_entry_spells_out():
    assert EXAMPLE.look_up("deep_ring3_density")[1].title == "Density, deep, ring 3"
    assert EXAMPLE.look_up("outer_{x}_density")[1].title == "Density, outer_{x}"


def test_a_table_is_described_in_the_order_of_the_entries(monkeypatch):
    monkeypatch.setattr(dictionary, "dictionary_of", lambda method: EXAMPLE)
    columns = ["sample", "age", "odd", "deep_density", "rnfl_um", "retina_um"]
    table = describe_columns("any", columns, ["age"]).set_index("column")
    assert list(table.index) == ["sample", "age", "rnfl_um", "retina_um", "deep_density", "odd"]
    assert list(table["role"]) == [*["technical"] * 2, *["main"] * 2, *["standard"] * 2]
    assert list(table.index[table["definition"] == ""]) == ["odd"]


def test_the_table_for_the_manual():
    text = EXAMPLE.markdown()
    assert "| `{slab}_{length}` | µm or px | main | *slab* thickness. The mean. |" in text
    assert "| `{slab}` | `retina` (from the ILM to BM), `rnfl` (RNFL) |" in text


@pytest.mark.parametrize("method", DESCRIBED)
def test_the_manual_is_in_step(method):
    """If not, run `python docs/write_dictionaries.py`."""
    page = ROOT / f"docs/methods/{method}.md"
    renewed = runpy.run_path(str(ROOT / "docs/write_dictionaries.py"))["renewed"]
    assert dictionary_of(method).markdown() in page.read_text("utf-8") == renewed(page)


@pytest.mark.parametrize("method", DESCRIBED)
def test_new_words_measure_nothing_again(method):
    assert dictionary_module(method) not in imported(f"{FOLDER}.{method}.extractors")
