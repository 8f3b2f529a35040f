import pytest

from retinaflow.report.counting import can_count_eyes


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([("a", "OD"), ("a", "OS")] * 5, True),
        ([("a", ""), ("a", ""), ("b", "")], True),
        ([("a", "OD"), ("a", "OD"), ("a", "")], True),
        ([("", "")] * 3, True),
        ([("a", "")] * 3 + [("b", ""), ("c", "")], False),
        ([("a", "OD"), ("a", "OS"), ("a", "")], False),
    ],
)
def test_eyes_are_counted_unless_a_patient_would_have_three(samples, expected):
    assert can_count_eyes(samples) is expected
