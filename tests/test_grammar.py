from retinaflow.grammar import counted


def test_only_one_is_singular():
    assert [counted(number, "eye") for number in (0, 1, 1200)] == ["0 eyes", "1 eye", "1,200 eyes"]
