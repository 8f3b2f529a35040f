"""The job that hands a fusion what a source's own model found in each sample.

No tracing of a patient on whom a fusion is tested may have trained that model. So the traced
patients are left out of the fusion, and all who remain were outlined by the one final model.
"""

from pathlib import Path

import pandas as pd

from retinaflow.framework.finders import ValuePredictor
from retinaflow.framework.model import Model
from retinaflow.io.bundle import Bundle, write_bundle

TRACED = "This patient's tracings trained the outlines, so a fusion cannot be tested on them"


def tabulate(folds: str, evaluation: str, model: str, features: str, details: str) -> None:
    predictor, split = Model.load(model).predictor, Bundle(folds)
    assert isinstance(predictor, ValuePredictor)
    traced = pd.concat([split[name][["sample"]] for name in ("rows", "related")])
    values = Bundle(evaluation)["values"].set_index("sample")
    predictor.write_features(values.drop(traced["sample"], errors="ignore"), Path(features))
    flags = traced.assign(check="traced", severity="excluded", message=TRACED)
    write_bundle(Path(details), [("flags", flags)])
