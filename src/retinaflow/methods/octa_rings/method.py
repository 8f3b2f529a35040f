"""What octa_rings asks of the workflow."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from retinaflow.errors import Problem
from retinaflow.methods.base import Method
from retinaflow.methods.octa_rings.settings import MOST_RINGS, NETWORKS, Cnn, Settings
from retinaflow.methods.work import Analysis, Recipe, Work
from retinaflow.study.cohort import Study, field_of_view, fields_of_view
from retinaflow.study.samples import SheetRules
from retinaflow.study.tasks import Task

HERE = "retinaflow.methods.octa_rings"
RINGS = ("rings",)
SECONDS_OF_SEARCHING = 40  # a job takes as many rings as fill this time


class OctaRings(Method[Settings]):
    title = "OCTA rings"
    paper = (
        "Interpretable Machine Learning-Based Concentric Regional Analysis of OCTA Images for "
        "Enhanced Diabetic Retinopathy Detection"
    )
    settings = Settings
    sheet = SheetRules(slot="layer", numbers=("fov_mm", "fovea_x", "fovea_y"))
    batch_size = 256

    measurer = f"{HERE}.measuring:measure"
    grid = f"{HERE}.candidates:RingClassifiers"
    evaluator = f"{HERE}.evaluation:RingVote"
    reporter = f"{HERE}.reporting:RingReporter"
    demo = f"{HERE}.demo:write_demo"

    def recipes(self, study: Study[Settings]) -> list[Recipe]:
        settings, fields = study.settings, fields_of_view(study.samples)
        rings = {
            "layouts": layouts(study),
            "unit": "mm" if settings.rings.width_mm else "width",
            "to_scale": bool(fields or settings.rings.width_mm),
            "centre": settings.centre,
        }
        area = max(fields, default=3) ** 2
        sizes = sorted({entry.size for entry in settings.cnn or ()})
        return [
            Recipe("rings", rings, len(study.layers) * (0.02 + area / 400), round(100 + area)),
            *(Recipe(f"pixels-{size}", {"size": size}, 0.02) for size in sizes),
        ]

    def searches(self, study: Study[Settings], task: Task) -> list[Work]:
        validation = study.settings.validation
        fits = validation.repeats * validation.folds * (validation.folds + 1) / 2
        ring_seconds = fits * _fit_seconds(study, task)
        step = max(1, int(SECONDS_OF_SEARCHING / ring_seconds))
        searches = []
        for (width, edges), features in product(
            layouts(study).items(), sorted(set(study.settings.features))
        ):
            for first in range(1, len(edges), step):
                rings = list(range(first, len(edges))[:step])
                name = f"{width.replace('.', '_')}-{features}-{first}"
                grid = _grid(study, features, {width: rings})
                seconds = 3 + len(rings) * ring_seconds
                searches.append(Work(name, grid, RINGS, seconds, 150 + len(task.samples) // 10))
        return searches

    def analyses(self, study: Study[Settings], task: Task) -> list[Analysis]:
        settings, fit_seconds = study.settings, _fit_seconds(study, task)
        rings = {width: list(range(1, len(edges))) for width, edges in layouts(study).items()}
        count, folds = sum(map(len, rings.values())), settings.validation.folds
        return [
            Analysis(
                "published",
                {"grid": _grid(study, "paper", rings), **settings.published.model_dump()},
                RINGS,
                seconds=3 + 2 * count * fit_seconds,
                memory_mb=150,
                function=f"{HERE}.published:split_and_vote",
            ),
            Analysis(
                "lime",
                settings.lime.model_dump(),
                RINGS,
                seconds=3
                + folds * count * fit_seconds / 5
                + settings.lime.seeds * count * (folds + len(task.samples) / 20) / 80,
                memory_mb=150 + settings.lime.samples * count * len(study.layers) // 1500,
                function=f"{HERE}.explanations:explain_rings",
                after_search=True,
            ),
            *(_baseline(entry, settings, len(task.samples)) for entry in settings.cnn or ()),
        ]

    def problems(self, study: Study[Settings]) -> Iterator[Problem]:
        settings, where = study.settings, f"study {study.name}"
        needs_field = bool(settings.rings.width_mm or fields_of_view(study.samples))
        if needs_field and not fields_of_view(study.samples):
            yield Problem(where, "rings in mm need the field of view", "Set `fov_mm`")
            return
        for sample in study.samples:
            if needs_field and field_of_view(sample) is None:
                what = f"sample {sample.id} has no fov_mm, but others have"
                yield Problem(sample.scans[0].origin, what, "Fill it in, or set `fov_mm`")
        for width, edges in layouts(study).items():
            if len(edges) - 1 > MOST_RINGS:
                what = f"a width of {width} makes over {MOST_RINGS} rings"
                yield Problem(where, what, "Widen them, or lower `radius_mm`")
        if settings.cnn and not (find_spec("torch") and find_spec("timm")):
            remedy = 'Install the extra with `pip install ".[cnn]"`, or remove `cnn`'
            yield Problem(where, "the CNN baseline needs the extra `cnn`", remedy)
        for entry in settings.cnn or ():
            if entry.path and not Path(entry.path).is_file():
                yield Problem(entry.path, "there is no such file of weights", "Check the path")

    def works_in_mm(self, study: Study[Settings]) -> bool:
        return study.settings.rings.width_mm is not None


def layouts(study: Study[Settings]) -> dict[str, list[float]]:
    return study.settings.rings.layouts(min(fields_of_view(study.samples), default=0))


def _grid(study: Study[Settings], features: str, rings: dict[str, list[int]]) -> dict[str, Any]:
    settings, classifiers = study.settings, {}
    for kind, given in settings.classifiers.items():
        values = given.model_dump(exclude_none=True)
        classifiers[kind] = {name: options[0] for name, options in values.items()}
        if settings.tuning == "bayes":
            classifiers[kind]["bayes"] = settings.trials
        elif grid := {name: options for name, options in values.items() if len(options) > 1}:
            classifiers[kind]["grid"] = grid
    layers = sorted(study.layers)
    return {"rings": rings, "features": features, "layers": layers, "classifiers": classifiers}


def _fit_seconds(study: Study[Settings], task: Task) -> float:
    """To fit each classifier once to one ring."""
    settings, fits = study.settings, 0
    for given in settings.classifiers.values():
        tried = prod(map(len, given.model_dump(exclude_none=True).values()))
        tried = settings.trials + 12 if settings.tuning == "bayes" else tried
        fits += 1 if tried == 1 else 3 * tried
    return fits * (0.002 + len(task.samples) * len(task.classes) * (1 + len(study.layers)) / 3e5)


def _baseline(entry: Cnn, settings: Settings, samples: int) -> Analysis:
    fits = settings.validation.folds * settings.validation.repeats + 1
    images = samples * (entry.size / 224) ** 2 * (3 if entry.network == "resnet" else 1)
    weights = Path(entry.path).stat() if entry.path else None
    return Analysis(
        f"cnn-{entry.network}",
        entry.model_dump()
        | {
            "name": NETWORKS[entry.network],
            "parts": settings.published.parts,
            "weights_stamp": weights and [weights.st_size, weights.st_mtime_ns],
        },
        (f"pixels-{entry.size}",),
        seconds=15 + images * (0.025 * (entry.views + 1) + 0.01 * entry.epochs * fits),
        memory_mb=round(1500 + images * (0.5 + 0.05 * (entry.views + 1))),
        function=f"{HERE}.baseline:cross_validate_cnn",
    )
