"""What may be printed of a covariate: nothing of fewer than five patients, even by subtraction.

Rows have the columns `label` (the class), `group` (the patient) and `level` (the value).
"""

import pandas as pd

FEWEST_SHOWN = 5  # patients
POOLED = "(other)"


def too_few(rows: pd.DataFrame) -> bool:
    return 0 < rows["group"].nunique() < FEWEST_SHOWN


def to_hide(rows: pd.DataFrame, column: str) -> set[str]:
    """The values of a column that too few patients have, and as many more as cover for them."""
    hidden = _rare(rows, column)
    for value in _smallest_first(rows, column):
        if too_few(rows[rows[column].isin(hidden)]):
            hidden.add(value)
    return hidden


def pooled(rows: pd.DataFrame) -> pd.DataFrame:
    """With the rare values of `level` as one. No rows are left if that leaves nothing to tell."""
    rare = rows["level"].isin(to_hide(rows, "level"))
    return rows[:0] if rare.all() else rows.assign(level=rows["level"].mask(rare, POOLED))


def cells_to_hide(rows: pd.DataFrame) -> tuple[set[str], set[str]]:
    """The classes and the levels whose crossings must be blank, in a table with all its totals.

    The totals give away the sum of each blank row and column. So the blank block grows until
    each such sum is of enough patients, and it can be filled in more than one way.
    """
    patients = rows.groupby(["label", "level"])["group"].nunique()
    small = patients.index[patients < FEWEST_SHOWN]
    classes, levels = {name for name, _ in small}, {level for _, level in small}
    while classes:
        block = rows[rows["label"].isin(classes) & rows["level"].isin(levels)]
        more_levels = [level for level in _smallest_first(rows, "level") if level not in levels]
        more_classes = [name for name in _smallest_first(rows, "label") if name not in classes]
        if more_levels and _rare(block, "label"):
            levels.add(more_levels[0])
        elif more_classes and (_rare(block, "level") or block["level"].nunique() < 2):
            classes.add(more_classes[0])
        else:
            break
    return classes, levels


def _rare(rows: pd.DataFrame, column: str) -> set[str]:
    patients = rows.groupby(column)["group"].nunique()
    return set(patients.index[patients < FEWEST_SHOWN])


def _smallest_first(rows: pd.DataFrame, column: str) -> list[str]:
    return list(rows.groupby(column)["group"].nunique().sort_values(kind="stable").index)
