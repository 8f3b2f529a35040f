"""Where in each sample the evidence for each class lay, for a model that never saw the patient."""

import numpy as np
import pandas as pd

from retinaflow.framework.task import TaskData
from retinaflow.learn.classifiers import fitting
from retinaflow.learn.scaling import standardise
from retinaflow.measure.embedding.pooling import evidence_map
from retinaflow.methods.embedding.steps import Evidence
from retinaflow.progress import progress


def held_out_evidence(task: TaskData, step: Evidence) -> pd.DataFrame:
    """Of the first repeat: `sample`, `class`, the `picture` with most, and its `log_odds` by patch.

    The log odds are a class's against the mean of the others'.
    """
    x = task.features.table(step.source, task.rows).values
    details, splits = task.details[step.source.recipe], task.design.outer_splits()
    rows = []
    for number in progress(np.flatnonzero(task.design.repeats == 0).tolist(), "folds"):
        train, test = splits[number]
        model = fitting.fit(step.classifier, x[train], task.y[train], task.groups[train], task.seed)
        classes, weights = np.array(task.classes)[model["present"]], model["weights"]
        against_others = weights - (weights.sum(axis=0) - weights) / (len(weights) - 1)
        for sample, z in zip(
            task.rows["sample"].iloc[test], standardise(model, x[test]), strict=True
        ):
            pictures, patches = (details.array(name, sample) for name in ("pictures", "patches"))
            assert pictures is not None and patches is not None
            for name, own in zip(classes, against_others, strict=True):
                evidence = evidence_map(pictures, patches, z, own).astype(np.float32)
                most = int(evidence.clip(min=0).sum(axis=1).argmax())
                rows.append((sample, name, most, evidence[most]))
    return pd.DataFrame(rows, columns=["sample", "class", "picture", "log_odds"])
