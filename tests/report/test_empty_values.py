import numpy as np
import pandas as pd

from retinaflow.report.empty_values import count_empty

LABELS = {"a": "normal", "b": "normal", "c": "DME", "d": "DME", "e": "DME"}


def test_empty_values_are_counted_by_label_among_the_samples_that_were_measured():
    values = pd.DataFrame(
        {
            "always": [1, 1, 1, 1, np.nan],
            "rarely": [np.nan, 0, 0, 0, np.nan],
            "often": [1, 1, np.nan, np.nan, np.nan],
        },
        index=list(LABELS),
    )
    assert count_empty(values, LABELS).to_dict("index") == {
        "often": {"DME": "2 of 2", "normal": "0 of 2"},
        "rarely": {"DME": "0 of 2", "normal": "1 of 2"},
    }


def test_nothing_is_listed_if_nothing_is_empty():
    assert count_empty(pd.DataFrame({"x": [1.0]}, index=["a"]), LABELS).empty
    assert count_empty(pd.DataFrame(), LABELS).empty


def test_technical_columns_are_not_listed():
    values = pd.DataFrame({"bscans": [1], "magnification": np.nan, "fluid": np.nan}, index=["a"])
    table = count_empty(values, LABELS, ["bscans", "magnification", "patient"])
    assert table.to_dict("index") == {"fluid": {"normal": "1 of 1"}}
