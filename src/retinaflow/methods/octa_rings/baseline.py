"""The paper's baseline: a pretrained network on whole images, on the ensemble's own splits."""

import numpy as np
import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.task import TaskData, unit_numbers
from retinaflow.learn import cnn
from retinaflow.methods.octa_rings.published import paper_split
from retinaflow.methods.octa_rings.settings import NETWORKS
from retinaflow.methods.octa_rings.steps import CnnBaseline
from retinaflow.progress import progress
from retinaflow.stats.predictions import prediction_columns, scored_rows


def cross_validate_cnn(task: TaskData, step: CnnBaseline) -> dict[str, pd.DataFrame]:
    details, settings, name = task.details[step.pixels.recipe], step.cnn, NETWORKS[step.cnn.network]
    images = np.array([details.array("pixels", sample) for sample in task.rows["sample"]])
    try:
        network = cnn.pretrained(name, images.shape[3], settings.path)
    except Exception as error:  # the hub, torch and safetensors each have errors of their own
        what = f"the weights of {name} could not be loaded ({type(error).__name__})"
        remedy = f"Save model.safetensors of huggingface.co/timm/{name} as `path`"
        raise InputError(Problem(settings.path or "cnn", what, remedy)) from error
    splits = [*task.design.outer_splits(), paper_split(task, step.parts)]
    training = task.seed, settings.epochs, settings.views, settings.rate
    found = cnn.cross_validate(network, images, task.y, progress(splits, "splits"), *training)

    def table(number: int, units: np.ndarray, repeat: int) -> pd.DataFrame:
        test = splits[number].test
        mean = pd.DataFrame(found[number]).groupby(units[test]).transform("mean").to_numpy()
        columns = prediction_columns(mean, mean.argmax(axis=1), task.classes)
        rows = task.rows.iloc[test].assign(unit=units[test], repeat=repeat, fold=number, **columns)
        return scored_rows(rows).assign(network=settings.network)

    units = unit_numbers(task.rows, step.unit)
    nested = [table(n, units, repeat) for n, repeat in enumerate(task.design.repeats)]
    return {
        "cnn_nested": pd.concat(nested, ignore_index=True),
        "cnn_published": table(len(nested), np.arange(len(task.y)), 0),
    }
