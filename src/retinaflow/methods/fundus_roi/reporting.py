"""The report: regions on their pictures, and the paper's tables and figures."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from retinaflow.grammar import counted
from retinaflow.io.cubes import read_cube
from retinaflow.learn.classifiers.catalogue import TITLES, Kind
from retinaflow.measure.fundus.regions import Regions
from retinaflow.methods.fundus_roi.evaluation import leading_runs, most_accurate
from retinaflow.methods.fundus_roi.method import FundusRoi
from retinaflow.methods.fundus_roi.pictures import KEY, close_up, outlined
from retinaflow.methods.fundus_roi.published import under_sampled_runs
from retinaflow.report.blocks import (
    Block,
    Gallery,
    Headline,
    Pictures,
    Plot,
    Section,
    Table,
    new_figure,
)
from retinaflow.report.classification import ClassificationReporter
from retinaflow.report.results import StudyResults, TaskResults
from retinaflow.stats.welch import mean_and_margin, welch

METRICS = ("accuracy", "sensitivity", "specificity")
PICTURES_SHOWN = 6
WELCH_CAVEAT = (
    "The repeats share their rows, so these intervals and tests describe the luck of the split. "
    "They are too narrow to say what would happen in other eyes."
)


@dataclass
class RegionReporter(ClassificationReporter):
    method: FundusRoi

    published_note = (
        "That figure is optimistic for new eyes: it puts bands of one region, and regions of one "
        "eye, on both sides of a split. It also sees one band at a time, so it can be the lower."
    )
    published_spread = "its best classifier; mean and 95% interval over random splits"

    def mistake_key(self, task: TaskResults) -> str:
        return "Each is a close-up of the region, outlined in white if a lesion, else in cyan."

    def mistake_pictures(
        self, results: StudyResults, task: TaskResults, row: pd.Series
    ) -> Pictures:
        return [(row["region"], close_up(*self._drawing(results, row["sample"]), row["region"]))]

    def _drawing(
        self, results: StudyResults, sample: str
    ) -> tuple[np.ndarray, Regions, pd.DataFrame]:
        """The sample's picture as it was saved, its regions, and their rows of regions.csv."""
        details, [scan] = results.details["regions"], results.samples[sample].scans
        table = details.table("regions").query("sample == @sample")
        columns, rows = np.array(details.array("region_pixels", sample), int)
        regions = Regions(rows, columns, np.append(0, table["area_px"].cumsum()))
        return read_cube(scan.path, self.method.settings.mosaic).picture, regions, table

    def answer(self, task: TaskResults) -> str:
        lesions, healthy = task.metric("sensitivity")[0], task.metric("specificity")[0]
        return (
            f"For patients it had never seen, the model called {lesions:.0%} of the outlined "
            f"lesions a lesion, and {healthy:.0%} of the healthy regions healthy. It judges "
            "regions that it is given, and does not search a picture for lesions."
        )

    def headline(self, results: StudyResults, task: TaskResults) -> Headline:
        headline = super().headline(results, task)
        by_size = max(task["size_auc"], 1 - task["size_auc"])
        if by_size < 0.6:
            return headline
        warning = (
            f"A region's size alone predicts its class (AUC {by_size:.2f}), and "
            "features change with size. Draw healthy regions as large as the lesions, or leave "
            "`healthy_mask` empty to have them placed."
        )
        return replace(headline, warnings=[*headline.warnings, warning])

    def other_explanations(self, task: TaskResults) -> list[Block]:
        size = f"A region's area alone gives AUC {task['size_auc']:.3f}."
        return [*super().other_explanations(task), size]

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        return [
            *super().task_sections(results, task),
            Section("The paper's protocol", partial(_protocol, task)),
            Section("What the forest uses", partial(_forest, task)),
        ]

    def measuring_text(self, results: StudyResults) -> str:
        settings = self.method.settings
        placed = sum("healthy_mask" not in s.scans[0].values for s in results.study.samples)
        text = "Lesions were the connected regions of each mask. "
        if placed:
            text += (
                f"In {counted(placed, 'sample')}, each lesion's shape was copied to a random place "
                "nearby, off lesions and spots like them, with as much of vessel, disc and field "
                "edge as the lesion held. That region was taken for healthy. "
            )
        text += (
            "In each band, six intensity and thirteen Haralick features were measured from the "
            f"region's own pixels ({settings.levels} levels between its least and greatest "
            f"value, distance {settings.distance}, mean of four directions)."
        )
        if "extended" in settings.features:
            text += " Some candidates also saw its variation, rim contrast and doming."
        return f"{text} {super().measuring_text(results)}".strip()

    def study_sections(self, results: StudyResults) -> list[Section]:
        samples = results.details["regions"].table("regions")["sample"].unique()
        pictures = [
            (results.alias(sample), outlined(*self._drawing(results, sample)))
            for sample in sorted(samples, key=results.alias)[:PICTURES_SHOWN]
        ]
        return [Section("Regions", [Gallery("regions", KEY, pictures, 420)])]

    def comparison_sections(
        self, task: TaskResults, other: "RegionReporter", other_task: TaskResults
    ) -> list[Section]:
        fewest = min(len(each.analyses.table("band_rows")) for each in (task, other_task))
        runs = [self._runs_on(task, fewest), other._runs_on(other_task, fewest)]
        caption = (
            f"The paper's protocol on {fewest:,} rows of each study, the larger one under-sampled; "
            f"p is Welch's. {WELCH_CAVEAT}"
        )
        table = _against_first(pd.concat(runs), "study")
        return [Section("The same pair by the paper's protocol", [Table("welch", caption, table)])]

    def _runs_on(self, task: TaskResults, count: int) -> pd.DataFrame:
        """The paper's leading runs of its forest, or else its first classifier, on `count` rows."""
        study, paper = self.method.study, self.method.settings.published
        classifiers = paper.classifiers(self.method.settings.classifiers)
        leading = next((c for c in classifiers if c.kind == "random_forest"), classifiers[0])
        if len(rows := task.analyses.table("band_rows")) > count:
            protocol = max(paper.train_percent), paper.repeats, study.seed
            runs = pd.DataFrame(under_sampled_runs(rows, count, leading, *protocol))
        else:
            runs = leading_runs(task.analyses.table("runs"))
            runs = runs[runs["classifier"] == leading.kind]
        return runs.assign(study=f"{study.name}/{task.name}, {_title(leading.kind).lower()}")


def _title(kind: Kind) -> str:
    return TITLES[kind]


def _against_first(runs: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Each level's means with their 95% margins, and Welch's p against the first level."""
    levels = dict(list(runs.groupby(factor, sort=False)))
    first, rows = next(iter(levels.values())), []
    for name, level in levels.items():
        row = {factor: name}
        for metric in METRICS:
            values = level[metric].to_numpy()
            p = np.nan if level is first else welch(first[metric].to_numpy(), values).p
            mean, margin = mean_and_margin(100 * values)
            row |= {f"{metric} (%)": f"{mean:.1f} ± {margin:.1f}", f"p ({metric[:4]}.)": p}
        rows.append(row)
    return pd.DataFrame(rows)


def _by_classifier(runs: pd.DataFrame, factor: str) -> pd.DataFrame:
    tables = {kind: _against_first(own, factor) for kind, own in runs.groupby("classifier")}
    return pd.concat(tables, names=["classifier"]).reset_index("classifier")


def _rows_text(task: TaskResults) -> str:
    rows = task.analyses.table("band_rows")
    drawn, regions = rows["region"].nunique(), len(task["rows"])
    text = f"Each band of a region is a row, which makes {len(rows):,} rows"
    if drawn == regions:
        return f"{text}."
    return f"{text} from {drawn:,} of the {regions:,} regions, drawn at random (`max_rows`)."


def _protocol(task: TaskResults) -> list[Block]:
    runs = task.analyses.table("runs")
    runs = runs.assign(classifier=runs["classifier"].map(_title))
    leading, percent = leading_runs(runs), runs["train_percent"].max()
    best = most_accurate(leading)
    best_first = leading.sort_values("classifier", key=lambda kind: kind != best, kind="stable")
    return [
        f"{_rows_text(task)} They were split at random {runs['repeat'].nunique()} times for each "
        f"ratio. The tables give means with 95% margins, and Welch's p. {WELCH_CAVEAT}",
        Table(
            "published_classifiers",
            f"Classifiers, trained on {percent}% and tested against the most accurate.",
            _against_first(best_first, "classifier"),
        ),
        Table(
            "published_ratios",
            f"Training shares, tested against {percent}%.",
            _by_classifier(runs[runs["features"] == "both"], "train_percent"),
        ),
        Table(
            "published_features",
            "Feature sets, tested against both together.",
            _by_classifier(runs[runs["train_percent"] == percent], "features"),
        ),
        Table(
            "published_intensity_texture",
            "Texture features, tested against intensity features.",
            _by_classifier(runs[runs["features"] != "both"], "features"),
        ),
    ]


def _forest(task: TaskResults) -> list[Block]:
    errors, chosen = task.analyses.table("out_of_bag"), task.analyses.table("forest").iloc[0]
    curves, axes = new_figure(2.7, 3.3)
    for count, error in errors.items():
        axes.plot(errors.index + 1, error, linewidth=1, label=count)
    axes.plot(chosen["trees"], errors.min().min(), "ko")
    # Until most rows have been out of the bag, the error says nothing.
    settled = errors.iloc[9:].to_numpy()
    axes.set(xlabel="Trees", ylabel="Out-of-bag error", ylim=(0, 1.2 * settled.max() + 0.01))
    axes.legend(title="Features per split", ncols=3, columnspacing=1, handlelength=1)

    importance = task.analyses.table("importance").sort_values("importance", ascending=False)
    bars, axes = new_figure(3.1, 3.3)
    axes.barh(importance["feature"].str.replace("_", " ")[::-1], importance["importance"][::-1])
    axes.set(xlabel="Share of Gini decrease")
    axes.tick_params(axis="y", labelsize=7)

    top, rows = importance["feature"].iloc[0], task.analyses.table("band_rows")
    values = [rows.loc[rows["y"] == y, top].to_numpy() for y in range(2)]
    spread, axes = new_figure(2.0, 3.3)
    axes.boxplot(values, tick_labels=task.classes, widths=0.6, showfliers=False)
    axes.set(ylabel=top.replace("_", " "))
    return [
        Plot(
            "out_of_bag",
            f"The least error is at {chosen['trees']} trees and {chosen['features']} features.",
            curves,
        ),
        Plot("importance", "Importance in that forest, grown on all the protocol's rows.", bars),
        Plot(
            "top_feature", f"The top feature by class; Welch's p = {welch(*values).p:.2g}.", spread
        ),
        Table("importance", "Gini importance.", importance, shown=5),
    ]
