"""The report's sections on rings, votes, explanations and the CNN baseline."""

from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from retinaflow.framework.extractor import Finding
from retinaflow.methods.octa_rings.biomarker_report import standard_text, tracing_section
from retinaflow.methods.octa_rings.extractors import RingFeatures
from retinaflow.methods.octa_rings.method import OctaRings
from retinaflow.methods.octa_rings.pictures import canvas_of, explained, explanation_key
from retinaflow.methods.octa_rings.published import SHOWN
from retinaflow.report.blocks import (
    Block,
    Gallery,
    Notice,
    Pictures,
    Plot,
    Section,
    Table,
    new_figure,
)
from retinaflow.report.classification import ClassificationReporter, classifiers_text
from retinaflow.report.comparison import paired_table
from retinaflow.report.curves import confusion_figure, confusion_table, draw_confusion, roc_figure
from retinaflow.report.results import StudyResults, TaskResults
from retinaflow.stats.predictions import table_metrics
from retinaflow.study.cohort import fields_of_view

SCANS_SHOWN = 12
EYES_PER_CLASS = 2
CONFUSIONS_SHOWN = 12
SHORT_TITLES = {
    "logistic_regression": "LR", "knn": "KNN", "random_forest": "forest", "lightgbm": "LGBM",
    "xgboost": "XGB", "rbf_svm": "SVM", "decision_tree": "tree", "adaboost": "Ada",
}  # fmt: skip


@dataclass
class RingReporter(ClassificationReporter):
    method: OctaRings

    published_note = (
        "Such a figure tends to flatter: each ring's classifier was picked on the one test part "
        "that the vote was then scored on."
    )
    published_spread = "one split, with 95% intervals on its test part"
    overlay_key = "Rings are blue, and the avascular zone yellow."

    @property
    def _widest(self) -> str:
        layouts = self.method.rings().layouts
        return max(layouts, key=lambda width: layouts[width][1])

    def pictures(self, results: StudyResults, sample: str, width: str = "") -> Pictures:
        if results.details["rings"].array("placement", sample) is None:  # it was not measured
            return results.scans(sample)
        edges, pictures = self.method.rings().layouts[width or self._widest], []
        for layer in results.study.layers:
            zone = results.details["rings"].array(f"zone/{layer}", sample)
            pictures.append((layer, canvas_of(results, sample, edges, layer).with_zone(zone)))
        return pictures

    def mistake_pictures(
        self, results: StudyResults, task: TaskResults, row: pd.Series
    ) -> Pictures:
        layers = self.pictures(results, row["sample"], row["ring_width"])
        return [*layers, *explained(results, task, row, self.method.rings())]

    def mistake_key(self, task: TaskResults) -> str:
        return f"{self.overlay_key} {explanation_key(task.classes)}"

    def measuring_text(self, results: StudyResults) -> str:
        standard = standard_text(results, self.method.rings())
        return f"{standard} {self._classifying_text(results)}" if results.tasks else standard

    def _classifying_text(self, results: StudyResults) -> str:
        settings, layouts = self.method.settings, self.method.rings().layouts
        rings = " or ".join(f"{len(e) - 1} rings of {width}" for width, e in layouts.items())
        scale = "" if settings.rings.width_mm else " (at an image width of 1024 px)"
        centre = "its middle" if settings.centre == "image" else "the centre of its avascular zone"
        extended = (
            " An extended set added vessel area density and skeleton density, and in the first "
            "ring the avascular zone's area and circularity."
        )
        tuned = f" Each was tuned within each fit by {settings.trials} trials of Bayesian search."
        return (
            f"To classify, each image{results.layers_text} was divided into {rings}{scale} around "
            f"{centre}, or around the fovea where the sheet gave it. Each ring and layer gave the "
            "10th to 90th percentiles of its grey levels."
            f"{extended if 'extended' in settings.features else ''} "
            f"{classifiers_text(settings.classifiers)}"
            f"{tuned if settings.tuning == 'bayes' else ''}"
        )

    def ensemble_text(self, task: TaskResults) -> str:
        return (
            f"Within each training part, {len(task.leaderboard):,} candidates were ranked by inner "
            "AUC, and the best of each ring was calibrated on inner predictions (Platt scaling). "
            "These voted, and their mean probability was the score."
        )

    def study_sections(self, results: StudyResults) -> list[Section]:
        flags = (
            results.details["rings"].table("flags").reindex(columns=["sample", *Finding._fields])
        )
        flags = flags[flags["severity"] != "note"]
        flagged = set(flags["sample"])
        order = sorted(results.samples, key=results.alias)
        shown = [name for name in order if name in flagged][: SCANS_SHOWN // 2]
        shown += [name for name in order if name not in flagged][: SCANS_SHOWN - len(shown)]
        pictures = []
        for number, name in enumerate(shown):
            layers = self.pictures(results, name)
            layer, picture = layers[number % len(layers)]
            checks = [check.replace("_", " ") for check in flags["check"][flags["sample"] == name]]
            pictures.append((", ".join([results.title(name, layer), *checks]), picture))
        caption = f"{self.overlay_key} These are of {self._widest}. Flagged scans are first."
        blocks: list[Block] = [Gallery("rings", caption, pictures, 208)]
        if not fields_of_view(results.study.samples):
            text = "No `fov_mm` is given: vessels were traced as for a field of 3 mm, and "
            blocks.append(Notice(text + "measurements.csv gives lengths and areas in pixels."))
        return [
            tracing_section(results, self.method),
            Section("Rings and the avascular zone", blocks),
        ]

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        rings = self.method.rings()
        return [
            *super().task_sections(results, task),
            Section("Ring by ring", partial(_ring_by_ring, task)),
            Section("What the vote rests on", partial(_explanations, results, task, rings)),
            Section("The paper's procedure", partial(_published, task)),
            Section("CNN baseline", partial(_baselines, task)),
        ]


def _by_classifier(table: pd.DataFrame, keys: list[str], value: str) -> pd.DataFrame:
    wide = table.pivot(index=keys, columns="classifier", values=value)
    return wide.rename(columns=SHORT_TITLES).reset_index()


def _ring_by_ring(task: TaskResults) -> list[Block]:
    members = task["members"]
    outer = members[~members["final"]]
    final = members[members["final"]][["id", "width", "ring", "features", "classifier"]]
    share = final.pop("id").map(outer["id"].value_counts() / outer["fold"].nunique()).fillna(0)
    votes = task.analyses.table("lime")
    width = votes.drop_duplicates("sample")["width"].mode()[0]
    return [
        Table(
            "ring_by_classifier",
            "AUC of each classifier on each ring alone, by plain cross-validation.",
            _by_classifier(task.leaderboard, ["width", "features", "ring"], "auc"),
        ),
        Table("members", "The saved model's voters.", final.assign(share_of_folds_chosen=share)),
        Plot(
            "ring_confusion",
            f"The votes of each ring of {width}, on patients that its classifier never saw.",
            _confusions(votes[votes["width"] == width], task.classes),
        ),
    ]


def _confusions(votes: pd.DataFrame, classes: list[str]) -> Figure:
    rings = list(votes.groupby("ring"))
    rings = rings[:: ceil(len(rings) / CONFUSIONS_SHOWN)]
    rows = ceil(len(rings) / 4)
    figure, grid = new_figure(9, 2.25 * rows, nrows=rows, ncols=4)
    for number, (ring, part) in enumerate(rings):
        axes = grid.flat[number]
        draw_confusion(axes, confusion_table(part["label"], part["vote"], classes))
        axes.set_title(f"Ring {ring}: {np.mean(part['label'] == part['vote']):.0%} right")
        axes.set(xlabel="Vote", ylabel="" if number % 4 else "True")
        axes.tick_params(labelleft=number % 4 == 0, labelsize=8)
    for axes in grid.flat[len(rings) :]:
        axes.remove()
    return figure


def _explanations(results: StudyResults, task: TaskResults, layout: RingFeatures) -> list[Block]:
    eyes = task.analyses.table("lime")
    seeds = [name for name in eyes.columns if name.startswith("seed_")]
    summary = lime_summary(eyes, seeds, task.classes)
    eyes = eyes.assign(weight=eyes[seeds].mean(axis=1), weight_sd=eyes[seeds].std(axis=1))
    eyes = eyes.drop(columns=seeds)
    eyes = eyes.sort_values("sample", key=lambda ids: ids.map(results.alias), kind="stable")
    width = eyes.drop_duplicates("sample")["width"].mode()[0]
    figure, axes = new_figure(9, 2.8)
    of_width, bar = summary[summary["width"] == width], 0.8 / len(task.classes)
    for number, name in enumerate(task.classes):
        place = of_width["ring"] + bar * (number + 0.5) - 0.4
        axes.bar(place, of_width[f"{name} %"], bar, yerr=of_width[f"{name} SD"], label=name)
    axes.set(xlabel=f"Ring of {width}, from the centre", ylabel="Share of the weight (%)")
    axes.set_xticks(of_width["ring"])
    figure.legend(loc="outside right upper")
    return [
        "LIME fits a linear model to the voters' mean probability of the predicted class, around "
        "one eye. A ring's weight is the mean absolute weight of its features. Each eye is "
        "explained by the model that did not train on it. Weights say what the model relies on, "
        "not what causes disease.",
        Table("lime", f"Weights by ring and true class, with SD over {len(seeds)} seeds.", summary),
        Plot("lime", "The same by class, ± one SD over seeds.", figure),
        _right_examples(results, task, layout),
        Table("lime_by_eye", "Every eye's votes and weights.", eyes, shown=7),
    ]


def lime_summary(eyes: pd.DataFrame, seeds: list[str], classes: list[str]) -> pd.DataFrame:
    """The paper's table 6: each ring's mean weight, and its share overall and in each class."""

    def means(part: pd.DataFrame) -> pd.DataFrame:
        return part.groupby(["width", "ring"])[seeds].mean()

    overall = means(eyes)
    table = pd.DataFrame({"mean weight": overall.mean(axis=1)})
    parts = [("all eyes", overall), *((c, means(eyes[eyes["label"] == c])) for c in classes)]
    for name, weights in parts:
        shares = 100 * weights / weights.groupby("width").transform("sum")
        table[f"{name} %"], table[f"{name} SD"] = shares.mean(axis=1), shares.std(axis=1)
    return table.reset_index()


def _right_examples(results: StudyResults, task: TaskResults, layout: RingFeatures) -> Gallery:
    right = task["predictions"].query("repeat == 0 and label == predicted")
    right = right.sort_values("sample", key=lambda ids: ids.map(results.alias))
    shown = right.groupby("label").head(EYES_PER_CLASS).sort_values("label", kind="stable")
    pictures = [
        (f"{results.title(row['sample'], part)}\n{row['label']}", picture)
        for _, row in shown.iterrows()
        for part, picture in explained(results, task, row, layout)
    ]
    caption = "Some eyes that were called rightly; the others are under Mistakes."
    return Gallery("votes", f"{caption} {explanation_key(task.classes)}", pictures, 208)


def _published(task: TaskResults) -> list[Block]:
    candidates, vote, folds = (
        task.analyses.table(f"published_{name}") for name in ("candidates", "vote", "folds")
    )
    members = candidates[candidates["chosen"]][["width", "ring", "classifier", *SHOWN]]
    together = {name: [task.metric(name, "published")[0]] for name in SHOWN}
    last = pd.DataFrame({"width": "", "ring": "all", "classifier": "majority vote"} | together)
    return [
        f"One split by patient, with {len(vote)} samples in its test part. "
        + RingReporter.published_note,
        Table(
            "published_ring_by_classifier",
            "Accuracy of each classifier on each ring's percentiles, on the test part.",
            _by_classifier(candidates, ["width", "ring"], "accuracy"),
        ),
        Table("published_members", "Each ring's best, and their vote.", pd.concat([members, last])),
        Table(
            "published_folds",
            "The accuracy of those classifiers in cross-validation on all samples.",
            folds.assign(mean=folds.filter(like="fold").mean(axis=1)),
        ),
        Plot(
            "published_confusion",
            "The vote on the test part.",
            confusion_figure(vote, task.classes),
        ),
    ]


def _baselines(task: TaskResults) -> list[Block]:
    if "cnn_nested" not in task.analyses:
        return []
    protocols = [
        ("nested", task["scored"], "the same outer folds"),
        (
            "published",
            task.analyses.table("published_vote"),
            "the paper's split, where the rings' figures are optimistic",
        ),
    ]
    blocks: list[Block] = [
        "A network pretrained on ImageNet sees the whole image. Its last stage is fine-tuned on "
        "turned, zoomed, flipped and contrast-changed views, with classes weighted equally. It "
        "decides for its most probable class, and is not part of the saved model."
    ]
    for protocol, rings, where in protocols:
        for network, scored in task.analyses.table(f"cnn_{protocol}").groupby("network"):
            ours, theirs = (table_metrics(table, task.classes) for table in (rings, scored))
            caption = f"Rings against {network}, paired by patient, on {where}."
            table = paired_table(ours, theirs, ("rings", network))
            blocks.append(Table(f"cnn_{network}_{protocol}", caption, table))
    for network, scored in task.analyses.table("cnn_nested").groupby("network"):
        figure = roc_figure(scored, task.classes)
        blocks.append(Plot(f"cnn_{network}_roc", f"ROC curve of {network}.", figure))
    return blocks
