"""How the table of features names its columns: BAND.FEATURE."""

from collections.abc import Sequence

import pandas as pd


def band_names(count: int) -> list[str]:
    if count == 3:
        return ["red", "green", "blue"]
    return [f"band{number:0{len(str(count))}}" for number in range(1, count + 1)]


def column_names(bands: int, features: Sequence[str]) -> list[str]:
    """Band by band."""
    return [f"{band}.{feature}" for band in band_names(bands) for feature in features]


def of_all_bands(table: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Those features, band by band. Other cameras' bands, which are empty here, are left out."""
    bands = {name.partition(".")[0] for name in table.dropna(axis=1, how="all")}
    return table[column_names(len(bands), features)]
