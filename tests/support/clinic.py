"""Generated clinical tables, and projects that are read without running them."""

import numpy as np
import pandas as pd
import yaml

from retinaflow.pipeline.plan.project import read_project

GRADES = ["none", "mild", "severe"]


def clinic_table(patients=36, seed=0, prefix="P"):
    """Both eyes of each patient. HbA1c and smoking tell of the grade; the rest is noise."""
    rng = np.random.default_rng(seed)
    grade = np.arange(patients) % 3
    people = pd.DataFrame(
        {
            "patient": [f"{prefix}{n:03}" for n in range(patients)],
            "label": np.array(GRADES)[grade],
            "age": rng.integers(40, 80, patients),
            "hba1c": (6 + grade + rng.normal(0, 0.8, patients)).round(1),
            "smoker": np.where(rng.random(patients) < 0.2 + 0.3 * grade, "yes", "no"),
        }
    )
    people.loc[rng.random(patients) < 0.1, "hba1c"] = np.nan
    eyes = people.merge(pd.DataFrame({"eye": ["OD", "OS"]}), how="cross")
    return eyes.assign(
        rnfl_s=rng.normal(120, 9, len(eyes)).round(), rnfl_i=rng.normal(125, 9, len(eyes)).round()
    )


def read_studies(folder, tables, **studies):
    """The project of those studies, with each table saved as NAME.csv. Run it in `folder`."""
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": studies}, sort_keys=False))
    return read_project([folder / "config.yaml"])
