"""Overlays, maps, and the paper's tables 3 and 4."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from retinaflow.framework.dictionary import describe_columns
from retinaflow.learn.classifiers.catalogue import TITLES
from retinaflow.methods.oct_layers.evaluation import headline_classifier
from retinaflow.methods.oct_layers.maps import map_figure
from retinaflow.methods.oct_layers.method import OctLayers
from retinaflow.methods.oct_layers.names import FEATURES, LESIONS, UNIT
from retinaflow.methods.oct_layers.overlay import KEY
from retinaflow.report.blocks import Block, Gallery, Pictures, Plot, Section, Table
from retinaflow.report.classification import ClassificationReporter, classifiers_text
from retinaflow.report.results import StudyResults, TaskResults

LABELS_SHOWN, SHOWN_PER_LABEL, DOUBTFUL_SHOWN = 6, 4, 12
CENTRAL = ["etdrs_centre", "etdrs_total_volume", "centre_point", "centre_line"]
METRICS = ["sensitivity", "specificity", "f1", "accuracy", "auc"]


@dataclass
class LayerReporter(ClassificationReporter):
    method: OctLayers

    published_note = "It uses the paper's ten features alone."
    published_spread = "mean ± one SD over repeats"
    overlay_key = KEY

    def pictures(self, results: StudyResults, sample: str) -> Pictures:
        if (drawn := _overlay(results, sample, "middle")) is None:
            return results.scans(sample)
        is_volume = results.details["layers"].values.at[sample, "bscans"] > 1
        return [("middle B-scan" if is_volume else "", drawn)]

    def measuring_text(self, results: StudyResults) -> str:
        settings = self.method.settings
        text = (
            "Twelve retinal boundaries were traced in each B-scan as shortest paths through the "
            "output of a U-Net that was fitted on generated scans. A value was left out where its "
            "boundaries were uncertain, and classifiers took the training median for it. "
            "There were ten features: the amounts of hyper-reflective spots and of drusen, "
            "the curviness of MZ-EZ and of OPL-ONL, and the mean and 70th percentile of the "
            "thickness of the retina, of MZ-EZ to BM and of IZ-RPE to BM."
        )
        text += (
            " Rasters were measured on the ETDRS grid, centred on the foveal pit. The central "
            "subfield thickness is the mean from the ILM to BM in its 1 mm circle."
        ) * ("etdrs_centre_um" in results.details["layers"].values)
        if "extended" in settings.features:
            text += (
                " A wider set added each layer's thickness and reflectivity, drusen and "
                "detachments by the lift of the RPE, intraretinal and subretinal fluid, "
                "the regularity of the outer bands and, for volumes, ETDRS sector means."
            )
        return f"{text} {classifiers_text(settings.classifiers)}" if results.tasks else text

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        repeats = task.analyses.table("published")
        rows = [
            {"classifier": TITLES[kind]} | _mean_sd(part)
            for kind, part in repeats.groupby("classifier")
        ]
        caption = (
            f"The paper's table 4: each classifier on the ten features, as mean (SD) in percent "
            f"over {repeats['repeat'].nunique()} × {repeats['folds'].max()}-fold cross-validation."
        )
        table = Table("published_classifiers", caption, pd.DataFrame(rows))
        return [*super().task_sections(results, task), Section("The paper's protocol", [table])]

    def study_sections(self, results: StudyResults) -> list[Section]:
        measured = results.details["layers"].values
        if measured.empty:
            return []
        by_label = defaultdict(list)
        for sample in sorted(measured.index, key=results.alias):
            by_label[results.samples[sample].label or "no label"].append(sample)
        shown = dict(
            sorted(by_label.items(), key=lambda item: (-len(item[1]), item[0]))[:LABELS_SHOWN]
        )
        return [
            Section("Boundaries and lesions", _overlays(results, shown, measured)),
            Section("Measurements", [_summary(shown, measured), *_maps(results, shown, measured)]),
        ]

    def sections_across_tasks(self, results: StudyResults) -> list[Section]:
        return [Section("The paper's protocol, task by task", [_tasks_table(results)])]


def _mean_sd(repeats: pd.DataFrame) -> dict[str, str]:
    percent = 100 * repeats[METRICS]
    return {
        name: f"{values.mean():.1f}" + (f" ({values.std():.1f})" if len(values) > 1 else "")
        for name, values in percent.items()
    }


def _tasks_table(results: StudyResults) -> Table:
    rows = []
    for task in results.tasks:
        repeats = task.analyses.table("published")
        kind = headline_classifier(repeats)
        about = {"task": task.name, "classes": len(task.classes), "classifier": TITLES[kind]}
        rows.append(about | _mean_sd(repeats[repeats["classifier"] == kind]))
    caption = "The paper's table 3: mean (SD) over repeats, in percent."
    return Table("published_tasks", caption, pd.DataFrame(rows))


def _overlay(results: StudyResults, sample: str, which: str) -> np.ndarray | None:
    """The `middle` or the `worst` B-scan, if measuring drew it."""
    jpeg = results.details["layers"].array(which, sample)
    return None if jpeg is None else cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def _overlays(
    results: StudyResults, shown: dict[str, list[str]], measured: pd.DataFrame
) -> list[Block]:
    def pictures(name: str, samples: list[str], most: int) -> Pictures:
        found: Pictures = []
        for sample in samples:
            if len(found) < most and (drawn := _overlay(results, sample, name)) is not None:
                found.append((results.title(sample, results.samples[sample].label), drawn))
        return found

    examples = [
        each for samples in shown.values() for each in pictures("middle", samples, SHOWN_PER_LABEL)
    ]
    caption = f"The middle B-scan of some eyes of each label, taken blindly. {KEY}"
    blocks: list[Block] = [Gallery("boundaries", caption, examples, 420)]
    poorest = sorted(
        measured.index, key=lambda sample: (measured.at[sample, "quality"], results.alias(sample))
    )
    if doubtful := pictures("worst", poorest, DOUBTFUL_SHOWN):
        caption = (
            "The most doubtful B-scans. bscans.csv scores them all. Correct or reject them in "
            "`retinaflow review`."
        )
        blocks.append(Gallery("doubtful", caption, doubtful, 420))
    return blocks


def _summary(shown: dict[str, list[str]], measured: pd.DataFrame) -> Table:
    def quartiles(values: pd.Series) -> str:
        rounded = [float(f"{value:.3g}") for value in values.quantile([0.5, 0.25, 0.75])]
        if values.count() > 1:
            return "{:g} ({:g} to {:g})".format(*rounded)
        return f"{rounded[0]:g}" if values.count() else "–"

    wanted = dict.fromkeys([*CENTRAL, *FEATURES["paper"], *LESIONS])
    names = [name for feature in wanted for name in measured if UNIT.sub("", name) == feature]
    table = pd.DataFrame(
        {label: measured.loc[samples, names].apply(quartiles) for label, samples in shown.items()}
    )
    titles = {
        entry.column: f"{entry.title} ({entry.unit})" if entry.unit else entry.title
        for entry in describe_columns("oct_layers", names).itertuples()
    }
    table = table.rename(index=titles)
    caption = (
        "Median (quartiles) by label. Units are pixels where the spacing is unknown, and an area "
        "is the mean cross-section per B-scan."
    )
    return Table(
        "features_by_label", caption, table.reset_index(names="measurement", allow_duplicates=True)
    )


def _maps(results: StudyResults, shown: dict[str, list[str]], measured: pd.DataFrame) -> list[Plot]:
    """Of the first volume of each label whose spacing is known."""
    layers, plots = results.details["layers"], list[Plot]()
    for label, samples in shown.items():
        for sample in samples:
            if (maps := layers.array("maps", sample)) is None:
                continue
            edges, nasal = (np.asarray(layers.array(n, sample)) for n in ("map_edges_mm", "nasal"))
            eye = {1: "right eye", -1: "left eye", 0: "side unknown"}[nasal.item()]
            caption = (
                f"{results.alias(sample)}, {label}, {eye}. The ETDRS grid (1, 3 and 6 mm) lies on "
                "the fovea, or on the scan's middle if there is no pit. Its numbers are mean "
                "thicknesses in µm. Grey was not measured."
            )
            figure = map_figure(maps.astype(float), edges, nasal.item(), measured.loc[sample])
            plots.append(Plot("maps", caption, figure))
            break
    return plots
