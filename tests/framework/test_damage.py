import pytest
from support.places import MODELS

from retinaflow import load_model
from retinaflow.errors import InputError
from retinaflow.io.bundle import Bundle, write_bundle

SHEET = MODELS / "octa_rings-eyes" / "samples.csv"


@pytest.fixture(params=["with its shapes", "without"])
def saved(request, tmp_path):
    bundle = Bundle(MODELS / "octa_rings-2.zip")
    members = {name: bundle[name] for name in bundle.kinds}
    if request.param == "without":  # as in format 1
        del members["model"]["shapes"]
    write_bundle(tmp_path / "again.zip", members.items())
    return Bundle(tmp_path / "again.zip")


@pytest.mark.parametrize("rows", [None, 1], ids=["missing", "cut short"])
@pytest.mark.parametrize("name", ["ensemble/slopes", "search/extended/0/children"])
def test_a_model_with_a_faulty_array_is_refused_by_name(saved, name, rows, tmp_path):
    members = {each: saved[each] for each in saved.kinds if each != name}
    if rows:
        members[name] = saved[name][:rows]
    write_bundle(tmp_path / "bad.zip", members.items())
    with pytest.raises(InputError, match=rf"bad\.zip.*damaged.*{name.rpartition('/')[2]}"):
        load_model(tmp_path / "bad.zip").predict(SHEET)
