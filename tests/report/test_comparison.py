import pandas as pd

from retinaflow.report.comparison import comparison_blocks


class Scored(dict):
    classes = ("a", "b")


def task(sample, patient):
    rows = [
        (sample.format(n), patient.format(n), n, "ab"[n % 2], "ab"[n % 2], 1 - n % 2, n % 2, 0, 0)
        for n in range(8)
    ]
    columns = ["sample", "patient", "group", "label", "predicted", "p_a", "p_b", "fold", "repeat"]
    return Scored(scored=pd.DataFrame(rows, columns=columns))


def test_two_tasks_are_paired_however_their_sheets_spell_the_ids():
    tasks = {"one": task("E{}", "P-0{}"), "two": task("e{}", "p{}")}
    (table,) = comparison_blocks(tasks, ("one", "two"))
    assert "8 samples of 8 patients" in table.caption
