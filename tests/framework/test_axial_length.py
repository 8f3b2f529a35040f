import pytest

from retinaflow.framework.axial_length import length_problems, magnification_of
from retinaflow.study.samples import Sample, Scan


def eye(*rows):
    scans = (Scan("a.png", "", cells, f"eyes.csv, row {n}") for n, cells in enumerate(rows, 2))
    return Sample("a", tuple(scans))


@pytest.mark.parametrize("length", [21, 23.95, 27.5])
def test_it_is_littmanns_formula_with_the_published_factors_of_two_devices(length):
    q, cells = 0.01306 * (length - 1.82), {"axial_length_mm": str(length)}
    assert magnification_of(eye(cells)) == pytest.approx(3.46 * q, rel=1e-4)
    cirrus = eye(cells | {"reference_length_mm": "24.46"})
    assert magnification_of(cirrus) == pytest.approx(3.382 * q, rel=1e-4)


def test_the_length_may_be_unknown_or_stand_on_one_row():
    assert magnification_of(eye({}, {"axial_length_mm": "n/a"})) is None
    assert magnification_of(eye({}, {"axial_length_mm": "23,95"})) == 1


@pytest.mark.parametrize("text", ["0", "2.4", "2395", "-24", "long", "25"])
def test_an_implausible_or_second_length_is_refused_with_its_row(text):
    [problem] = length_problems([eye({"axial_length_mm": "24"}, {"axial_length_mm": text})])
    assert problem.where == "eyes.csv, row 3"
    assert text in problem.what
