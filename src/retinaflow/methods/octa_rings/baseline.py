"""The paper's baseline: a pretrained network on whole images, on the ensemble's own splits."""

from typing import Any

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.learn import cnn
from retinaflow.methods.octa_rings.published import paper_split
from retinaflow.methods.task import TaskData
from retinaflow.progress import progress
from retinaflow.stats.predictions import prediction_columns, scored_rows


def cross_validate_cnn(task: TaskData, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    (shards,) = task.shards.values()
    images = np.array([shards.array("pixels", sample) for sample in task.rows["sample"]])
    try:
        network = cnn.pretrained(settings["name"], images.shape[3], settings["path"])
    except Exception as error:  # the hub, torch and safetensors each have errors of their own
        what = f"the weights of {settings['name']} could not be loaded ({type(error).__name__})"
        remedy = f"Save model.safetensors of huggingface.co/timm/{settings['name']} as `path`"
        raise InputError(Problem(settings["path"] or "cnn", what, remedy)) from error
    splits = [*task.design.outer_splits(), paper_split(task, settings["parts"])]
    training = {name: settings[name] for name in ("epochs", "views", "rate")}
    found = cnn.cross_validate(
        network, images, task.y, progress(splits, "splits"), task.seed, **training
    )

    def table(number: int, units: np.ndarray, repeat: int) -> pd.DataFrame:
        test = splits[number].test
        mean = pd.DataFrame(found[number]).groupby(units[test]).transform("mean").to_numpy()
        columns = prediction_columns(mean, mean.argmax(axis=1), task.classes)
        rows = task.rows.iloc[test].assign(unit=units[test], repeat=repeat, fold=number, **columns)
        return scored_rows(rows).assign(network=settings["network"])

    nested = [table(n, task.units, repeat) for n, repeat in enumerate(task.design.repeats)]
    return {
        "cnn_nested": pd.concat(nested, ignore_index=True),
        "cnn_published": table(len(nested), np.arange(len(task.y)), 0),
    }
