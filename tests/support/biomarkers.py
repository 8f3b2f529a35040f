"""A sheet of measurements taken through the method `table` to its differences, with no workflow."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from retinaflow.biomarkers.questions import cohort_of
from retinaflow.biomarkers.results import Biomarkers
from retinaflow.io.ledger import Outputs
from retinaflow.io.tables import read_csv
from retinaflow.pipeline.jobs.biomarkers import publish_biomarkers
from retinaflow.pipeline.jobs.unite import Checks
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.study.cohort import Study

GRADES = ["none", "mild", "severe"]
NO_PICTURES = pd.DataFrame({"sample": []})


def eyes_sheet(patients=30, seed=0):
    """Both eyes of each patient. `density` falls with grade and with age, `area` with neither."""
    rng, patient = np.random.default_rng(seed), np.repeat(np.arange(patients), 2)
    grade, eye = patient % 3, np.tile(["OD", "OS"], patients)
    age = (rng.integers(40, 70, patients))[patient] + 4 * grade
    noise = rng.normal(size=(patients, 2))[patient] + rng.normal(0, 0.6, (len(patient), 2))
    sheet = {
        "sample": [f"P{number:03}{side}" for number, side in zip(patient, eye, strict=True)],
        "patient": [f"P{number:03}" for number in patient],
        "eye": eye,
        "label": np.array(GRADES)[grade],
        "age": age,
        "sex": rng.choice(["F", "M"], patients)[patient],
        "acuity": (0.15 * grade + rng.normal(0, 0.1, len(patient))).round(2),
        "density": (50 - 2 * grade - 0.1 * age + noise[:, 0]).round(3),
        "area": (0.3 + 0.05 * noise[:, 1]).round(4),
    }
    return pd.DataFrame(sheet)


def write_study(folder, sheet, task, **keys):
    sheet.to_csv(folder / "eyes.csv", index=False)
    study = {"method": "table", "samples": str(folder / "eyes.csv"), "inputs": ["density", "area"]}
    study |= {"covariates": ["age", "sex"], "tasks": {"t": task}} | keys
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}, sort_keys=False))
    return folder / "config.yaml"


@dataclass
class Published:
    folder: Path
    study: Study
    found: Biomarkers

    def __getitem__(self, name):
        return read_csv(self.folder / f"{name}.csv")

    @property
    def answer(self):
        return self.found.answers["t"]

    def row(self, measurement, name, table="differences"):
        return self[f"t/{table}"].set_index(["measurement", "class"]).loc[measurement, name]


def published(folder, sheet, twins=(), excluded=(), keys=None, pictures=NO_PICTURES, **task):
    """`task` holds the task's keys, and `keys` the study's."""
    task = task if "against" in task else {"classes": GRADES, "classify": False} | task
    [method] = usable_project([write_study(folder, sheet, task, **keys or {})]).methods
    study, [cells] = method.study, method.extractors()
    values = pd.DataFrame({s.id: cells.measure(s).values for s in study.samples}).T.infer_objects()
    flags = pd.DataFrame({"sample": list(excluded), "check": "blank", "severity": "excluded"})
    found = publish_biomarkers(
        cohort_of(study, method.inputs, study.comparisons),
        values.sort_index().rename_axis("sample"),
        Checks(pictures, flags, pd.DataFrame(twins, columns=["sample", "twin", "identical"])),
        outputs := Outputs(),
        folder / "out",
    )
    for path, content in outputs.files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    found.save(folder / "found.zip")
    return Published(folder / "out", study, Biomarkers.load(folder / "found.zip"))
