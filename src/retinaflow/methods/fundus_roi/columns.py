"""How the table of features names its columns: BAND.FEATURE."""

from collections.abc import Sequence


def band_names(count: int) -> list[str]:
    if count == 3:
        return ["red", "green", "blue"]
    return [f"band{number:0{len(str(count))}}" for number in range(1, count + 1)]


def column_names(bands: int, features: Sequence[str]) -> list[str]:
    """Band by band."""
    return [f"{band}.{feature}" for band in band_names(bands) for feature in features]
