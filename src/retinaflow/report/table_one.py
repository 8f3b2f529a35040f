"""cohort.csv as a journal prints it: a column for each class, n (%) and mean (SD)."""

import math
from collections.abc import Iterator

import pandas as pd

COUNTED_BY = "_counted_by"  # ends the name of the first of a covariate's columns
HIDDEN = "–"
ABBREVIATIONS = {
    name.casefold(): name for name in ("BCVA", "BMI", "ETDRS", "HbA1c", "IOP", "logMAR", "VA")
}

Row = tuple[str, list[str]]


def table_one(cohort: pd.DataFrame, with_eyes: bool = True) -> pd.DataFrame:
    starts = [place for place, name in enumerate(cohort) if str(name).endswith(COUNTED_BY)]
    ends = [*starts, cohort.shape[1]]
    rows = [
        (f"{plain_name(str(name))}, n", [f"{count:,}" for count in column])
        for name, column in cohort.iloc[:, 1 : ends[0]].items()
        if with_eyes or name != "eyes"
    ]
    for start, end in zip(starts, ends[1:], strict=True):
        rows += _covariate_rows(cohort.iloc[:, start:end], cohort, with_eyes)
    header = ["Characteristic", *cohort["class"][:-1], "All"]
    return pd.DataFrame([[title, *cells] for title, cells in rows], columns=header)


def plain_name(column: str) -> str:
    """`signal_strength` as "Signal strength", and `hba1c` as "HbA1c"."""
    first, *rest = column.replace("_", " ").split() or [column]
    first = first.capitalize() if first.islower() else first
    return " ".join(ABBREVIATIONS.get(word.casefold(), word) for word in [first, *rest])


def _covariate_rows(own: pd.DataFrame, cohort: pd.DataFrame, with_eyes: bool) -> Iterator[Row]:
    covariate, unit = own.columns[0].removesuffix(COUNTED_BY), own.iloc[-1, 0]
    own = own.iloc[:, 1:].rename(columns=lambda name: name.removeprefix(f"{covariate}_"))
    name = plain_name(covariate)
    by = "" if unit == "patient" else f", by {unit if with_eyes else 'sample'}"
    missing = own.pop("missing") if "missing" in own else pd.Series(0, own.index)
    if list(own) == ["mean", "sd"]:
        yield f"{name}, mean (SD){by}", _means(own["mean"], own["sd"])
    elif list(own) == ["levels"]:
        yield f"{name}, different values", _counts(own["levels"])
    else:
        known = cohort[f"{unit}s"] - missing
        for level, found in own.items():
            cells = [
                HIDDEN if pd.isna(n) else f"{n:,.0f} ({100 * n / max(total, 1):.0f}%)"
                for n, total in zip(found, known, strict=True)
            ]
            yield f"{name}: {level}, n (%){by}", cells
    if missing.any():
        yield f"{name}: missing, n{by}", _counts(missing)


def _counts(counts: pd.Series) -> list[str]:
    return [HIDDEN if pd.isna(count) else f"{count:,.0f}" for count in counts]


def _means(means: pd.Series, sds: pd.Series) -> list[str]:
    """With one decimal, or as many as give the largest SD two digits."""
    decimals = max(1, 1 - math.floor(math.log10(sds.max()))) if sds.max() > 0 else 1
    return [
        HIDDEN if pd.isna(mean) else f"{mean:.{decimals}f} ({sd:.{decimals}f})"
        for mean, sd in zip(means, sds, strict=True)
    ]
