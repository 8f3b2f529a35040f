"""The report of a fusion: each source alone, and what it adds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from retinaflow.framework.examining import corrected_picture
from retinaflow.framework.method import Method
from retinaflow.report.blocks import (
    Block,
    Headline,
    Pictures,
    Section,
    Table,
    joined_intervals,
    with_interval,
)
from retinaflow.report.classification import ClassificationReporter
from retinaflow.report.results import StudyResults, TaskResults
from retinaflow.study.samples import id_column
from retinaflow.study.sheet import ONLY_LAYER


@dataclass
class FusionReporter(ClassificationReporter):
    sources: Mapping[str, Method]

    evidence = "sources"
    published_by = "Plain cross-validation"
    predictors_text = "See the report of each source"

    def measuring_text(self, results: StudyResults) -> str:
        named = ", ".join(f"{name} ({source.title})" for name, source in self.sources.items())
        return (
            f"The sources were {named}, matched by patient, eye and visit. "
            f"{super().measuring_text(results)}"
        )

    def ensemble_text(self, task: TaskResults) -> str:
        return (
            "Within each training part, each source chose and calibrated its own ensemble. The "
            "sources' log probabilities were then summed with weights that were fitted to inner "
            "predictions: the best source first, and each other one only if it raised their "
            "likelihood beyond chance (one-sided p < 0.05). The sum was calibrated again."
        )

    def pictures(self, results: StudyResults, sample: str) -> Pictures:
        """Each scan once, though several sources may read it."""
        shown = set()
        pictures: Pictures = []
        for name, source in self.sources.items():
            own = results.samples[sample].values[id_column(name)]
            for scan in next(s for s in source.study.samples if s.id == own).scans:
                if scan.path and scan.path not in shown:
                    shown.add(scan.path)
                    title = name if scan.layer in ("", ONLY_LAYER) else scan.layer
                    pictures.append((title, corrected_picture(scan, source.modality)))
        return pictures

    def headline(self, results: StudyResults, task: TaskResults) -> Headline:
        headline = super().headline(results, task)
        auc, best = max((task.metric("auc", f"source_{name}")[0], name) for name in self.sources)
        gain = task["sources"].set_index(["source", "against", "metric"]).loc[best, "alone", "auc"]
        text = (
            f"The best source alone, {best}, has AUC {auc:.2f}. Fusion differs from that by "
            f"{gain['value']:+.2f} ({gain['low']:+.2f} to {gain['high']:+.2f})."
        )
        return replace(headline, sentences=[*headline.sentences, text])

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        accuracy, *rest = super().task_sections(results, task)
        return [accuracy, Section("Sources", _source_blocks(task)), *rest]


def _source_blocks(task: TaskResults) -> list[Block]:
    compared = task["sources"]
    rows = [
        (
            each.source,
            with_interval(*task.metric("auc", f"source_{each.source}")),
            with_interval(*task.metric("balanced_accuracy", f"source_{each.source}")),
            each.weight,
            each.share_of_folds,
        )
        for each in compared.drop_duplicates("source").itertuples()
    ]
    columns = [
        "source",
        "AUC",
        "balanced accuracy",
        "weight in the saved model",
        "share of folds that used it",
    ]

    def differences(against: str) -> pd.DataFrame:
        own = compared.loc[
            compared["against"] == against, ["source", "metric", "value", "low", "high", "p"]
        ]
        return joined_intervals(own).rename(columns={"value": "difference"})

    return [
        Table(
            "sources",
            "Each source alone, nested, on the same eyes and folds.",
            pd.DataFrame(rows, columns=columns),
        ),
        Table(
            "added_by_source",
            "What each source adds: the fusion, less the fusion of the others. Paired by patient.",
            differences("without"),
        ),
        Table(
            "gain_over_source",
            "The fusion, less each source alone. Paired by patient.",
            differences("alone"),
        ),
    ]
