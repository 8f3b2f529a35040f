import numpy as np
import pandas as pd

from retinaflow.report.table_one import table_one


def test_table_one_reads_as_in_a_journal():
    cohort = {
        "class": ["well", "ill", "all"],
        "patients": [10, 21, 31],
        "eyes": [20, 30, 50],
        "samples": [20, 1200, 1220],
        "hba1c_counted_by": "sample",
        "hba1c_mean": [5.432, np.nan, 6.5],
        "hba1c_sd": [0.456, np.nan, 0.9],
        "hba1c_missing": 0,
        "lens_counted_by": "eye",
        "lens_phakic": [5, np.nan, 10],
        "lens_type_counted_by": "patient",
        "lens_type_a_b": [5, 5, 10],
        "lens_type_missing": [0, 1, 1],
    }
    table = table_one(pd.DataFrame(cohort))
    assert [list(table), *table.to_numpy().tolist()] == [
        ["Characteristic", "well", "ill", "All"],
        ["Patients, n", "10", "21", "31"],
        ["Eyes, n", "20", "30", "50"],
        ["Samples, n", "20", "1,200", "1,220"],
        ["HbA1c, mean (SD), by sample", "5.43 (0.46)", "–", "6.50 (0.90)"],
        ["Lens: phakic, n (%), by eye", "5 (25%)", "–", "10 (20%)"],
        ["Lens type: a_b, n (%)", "5 (50%)", "5 (25%)", "10 (33%)"],
        ["Lens type: missing, n", "0", "1", "1"],
    ]
