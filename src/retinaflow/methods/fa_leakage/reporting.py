"""The report's sections on registration, outlines, the boosted model and follow-up visits."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from retinaflow.grammar import counted
from retinaflow.measure.fa.leakage import feature_names, unit_range
from retinaflow.methods.fa_leakage.method import FaLeakage, Settings
from retinaflow.methods.fa_leakage.model import NOT_ASSESSABLE, Sequences
from retinaflow.methods.fa_leakage.pictures import (
    SEVERITY_KEY,
    coloured,
    grey,
    late_frame,
    paired_close_ups,
)
from retinaflow.report.blocks import (
    COLOURS,
    Block,
    Gallery,
    Headline,
    Notice,
    Pictures,
    Plot,
    Section,
    Table,
    new_figure,
    with_interval,
)
from retinaflow.report.outlines import OUTLINE, TRACING, close_up, metrics_table
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.wording import validation_design
from retinaflow.stats.outlines import spread

PICTURED, PAIRS_PICTURED = 12, 8
BACKGROUND_SEVERITY = 0.1
STEPPED = 12  # sequences whose frames are on the page
COLUMNS_SHOWN = [
    "sample",
    "status",
    "area_px",
    "area_mm2",
    "mean_severity",
    "leakage_speed",
    "accuracy",
    "doubt",
]


@dataclass
class LesionReporter(Reporter):
    method: FaLeakage

    def headline(self, results: StudyResults, task: TaskResults) -> Headline:
        tests = task["predictions"].drop_duplicates("sample")
        traced, clear = (tests["traced_px"] > 0).sum(), (tests["traced_px"] == 0).sum()
        sentences = [
            f"For patients it had never seen, the model found {task.metric('sensitivity')[0]:.0%} "
            f"of {traced} traced lesions, with a mean Dice of {task.metric('dice')[0]:.2f}.",
            f"It drew no outline in {task.metric('specificity')[0]:.0%} of {clear} clear eyes."
            if clear
            else "No eye was traced as clear, so the rate of false outlines is unknown.",
            f"The paper's own procedure gives {task.metric('accuracy', 'published')[0]:.2f}.",
        ]
        warnings = []
        if unscored := len(tests) - traced - clear:
            warnings.append(
                f"The figures leave out {counted(unscored, 'traced sequence')} that could not be "
                "assessed, or whose traced frame could not be registered."
            )
        if results.generated:
            sentences.append("Generated lesions cannot be compared with the paper's real ones.")
        value, low, high = task.metric("accuracy")
        return Headline("Accuracy", value, low, high, task.counts, sentences, warnings)

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        return [
            Section("Accuracy", partial(_accuracy, task)),
            Section("Severity and outlines", partial(_outlines, results, task)),
            Section("The model", partial(_model, self.method.settings, task)),
            Section("Follow-up", partial(_follow_up, results, task)),
        ]

    def study_sections(self, results: StudyResults) -> list[Section]:
        sequences = Sequences(results.details["sequence"])
        facts = sequences.facts.sort_values("least_agreement", kind="stable")
        facts = facts.iloc[np.argsort(facts["registered"] - facts["frames"], kind="stable")]
        blocks: list[Block] = [
            f"{facts['registered'].sum():,} of {facts['frames'].sum():,} frames were registered. "
            "Any others are left out. Agreement is the share of blocks that confirm a frame. "
            "Move a slider: the vessels should stand still. Dark blue is not covered by the frame.",
            Table(
                "registration",
                "Sequences, the most troubled first.",
                facts[["frames", "registered", "least_agreement", "reference_s"]].reset_index(),
                shown=STEPPED,
            ),
        ]
        if not results.study.tasks and (facts["baseline"] != "").any():
            blocks.insert(
                0, Notice("Follow-up visits need a model: trace lesions, or use a saved one.")
            )
        for sample in facts.index[:STEPPED]:
            sequence, alias = sequences[sample], results.alias(sample)
            frames = zip(sequence.times, unit_range(sequence.frames), strict=True)
            pictures = [(f"{time:g} s", grey(frame)) for time, frame in frames]
            blocks.append(Gallery(f"frames_{alias}", alias, pictures, 200, stepped=True))
        return [Section("Registration", blocks)]

    def measuring_text(self, results: StudyResults) -> str:
        settings = self.method.settings
        text = (
            "The frames of each sequence were registered to one of them by a quadratic transform, "
            "fitted to matched blocks of edge directions; frames that failed were left out."
        )
        if not results.tasks:
            return text
        return (
            f"{text} At a width of at most {settings.width} px, each pixel had "
            f"{len(_feature_names(settings))} features of its brightness over time. AdaBoost "
            f"({settings.boosting.rounds} rounds) gave a severity map, whose extremes seeded a "
            "random walker."
        )

    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        design = validation_design(results, task)
        return (
            f"{design} Accuracy is 1 − √((over² + under²)/2), averaged over traced lesions "
            f"(0 if one was missed). It was {with_interval(*task.metric('accuracy'))}; the 95% "
            "score interval took the patient as the unit."
        )

    def exports(self, results: StudyResults) -> dict[str, pd.DataFrame]:
        names = ("lesions", "outlines", "follow_up")
        tables = {name: task[name] for task in results.tasks[:1] for name in names}
        return {name: table for name, table in tables.items() if table.shape[1]}


def _accuracy(task: TaskResults) -> list[Block]:
    caption = (
        "With 95% intervals. Over is the share of an outline outside the tracing, and under the "
        "share of the tracing missed. Sensitivity and specificity count whole sequences. Published "
        "leaves one patient out, trains on an even background and keeps fixed seed levels."
    )
    return [metrics_table(task["metrics"], caption)]


def _outlines(results: StudyResults, task: TaskResults) -> list[Block]:
    sequences, lesions = Sequences(results.details["sequence"]), task["lesions"]
    by_sample = lesions.set_index("sample")
    pictures = []
    figure, axes = new_figure(4.6, 3.0)
    for sample in spread(lesions.sort_values("accuracy"), PICTURED)["sample"]:
        sequence, row, alias = sequences[sample], by_sample.loc[sample], results.alias(sample)
        severity, lesion = _maps(task, sample)
        traced = {} if sequence.mask is None else {TRACING: sequence.mask}
        outlined = close_up(late_frame(sequence.frames), traced | {OUTLINE: lesion})
        verdict = f"accuracy {row.accuracy:.2f}" if row.traced_px > 0 else row.status
        pictures += [
            (f"{alias}: severity", coloured(severity)),
            (f"{alias}: {verdict}\n{_area(row)}", outlined),
        ]
        regions = {"outlined": lesion, "background": severity < BACKGROUND_SEVERITY}
        always_seen = np.isfinite(sequence.frames).all(axis=0)
        for colour, (name, region) in zip(COLOURS[1::-1], regions.items(), strict=True):
            if (seen := region & always_seen).any():
                curve = sequence.frames.mean(axis=(1, 2), where=seen, dtype=float)
                axes.plot(sequence.times, curve, ".-", color=colour, lw=0.8, ms=3, label=name)
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(dict(zip(labels, handles, strict=True)).values(), dict.fromkeys(labels))
    axes.set(xlabel="seconds since the injection", ylabel="mean grey level")
    caption = (
        f"From the worst outline to the best. {SEVERITY_KEY} The outline is orange and the tracing "
        "blue, on a close-up of a late frame."
    )
    shown = lesions.sort_values(["accuracy", "area_px"])[COLUMNS_SHOWN].dropna(axis=1, how="all")
    blocks: list[Block] = [
        Gallery("outlines", caption, pictures, 200),
        Plot("curves", "Brightness over time in the sequences above.", figure),
        Table(
            "lesions", "The worst outlines first. Speed is in grey levels per second.", shown, 15
        ),
    ]
    if count := (lesions["status"] == NOT_ASSESSABLE).sum():
        blocks.append(Notice(f"{counted(count, 'sequence')} could not be assessed, and may leak."))
    if len(counts := lesions.loc[lesions["doubt"] != "", "doubt"].value_counts()):
        listed = "; ".join(f"{doubt}: {count}" for doubt, count in counts.items())
        blocks.append(Notice(f"In doubt, with the values that this affects left empty: {listed}."))
    return blocks


def _model(settings: Settings, task: TaskResults) -> list[Block]:
    picks, names = task["picks"], np.array(_feature_names(settings))
    picks = picks.assign(feature=names[picks["feature"]])
    is_final = picks["model"] == picks["model"].max()
    folds = picks[~is_final].groupby("feature")["round"]
    order = pd.DataFrame({"mean round": folds.mean(), "share of folds": folds.size()})
    order["share of folds"] /= picks["model"].max()
    caption = (
        "The saved model: the score below and above each threshold. Its lesion seeds have a "
        f"severity over {task['lesion_seed']:.2f}."
    )
    return [
        Table(
            "order",
            "The order in which the folds picked features.",
            order.sort_values("mean round").reset_index(),
        ),
        Table(
            "model",
            caption,
            picks.loc[is_final, ["round", "feature", "threshold", "below", "above"]],
        ),
        Plot(
            "rounds",
            "Held-out accuracy against the number of rounds. The line marks the number used, which "
            "was set beforehand.",
            _rounds_figure(task.leaderboard, settings.boosting.rounds),
        ),
    ]


def _rounds_figure(scores: pd.DataFrame, used: int) -> Figure:
    figure, axes = new_figure(4.0, 2.6)
    axes.plot(scores["rounds"], scores["accuracy"], "o-", ms=4)
    axes.axvline(used, color="grey", ls=":")
    axes.set(xlabel="rounds", ylabel="accuracy", ylim=(0, 1.02), xticks=list(scores["rounds"]))
    return figure


def _follow_up(results: StudyResults, task: TaskResults) -> list[Block]:
    if not len(visits := task["follow_up"]):
        return []
    visits = visits.assign(baseline=visits["baseline"].map(results.alias))
    unit = "mm2" if visits["area_mm2_before"].notna().any() else "px"
    areas = [f"area_{unit}_before", f"area_{unit}_after"]
    effects = [f"{m}_{w}" for m in ("speed", "severity") for w in ("before", "after", "reduction")]
    table = visits.reindex(
        columns=["sample", "baseline", "follow_up", *areas, *effects, "relative_reduction"]
    )
    caption = (
        "Each visit's own area. Leakage speed (grey levels per second) and severity inside the "
        "baseline's outline, and their reductions from 0 to 1. Speed includes the fading of the "
        "retina, so it can fall by more than 1. Relative is the fall in speed against the retina "
        "around the lesion."
    )
    return [
        Table("follow_up", caption, table.rename(columns={"follow_up": "state"})),
        _pairs(results, task),
    ]


def _pairs(results: StudyResults, task: TaskResults) -> Gallery:
    sequences, lesions = Sequences(results.details["sequence"]), task["lesions"].set_index("sample")
    pictures: Pictures = []
    pairs = task["follow_up"].query("follow_up == 'measured'")
    pairs = pairs.reindex(columns=["baseline", "sample", "relative_reduction"])
    for before, after, _ in spread(pairs.sort_values("relative_reduction"), PAIRS_PICTURED).values:
        severities, outlines = zip(_maps(task, before), _maps(task, after), strict=True)
        visits = {"before": before, "after": after}
        labels = [
            *(f"{results.alias(s)}, {when}\n{_area(lesions.loc[s])}" for when, s in visits.items()),
            *(f"{results.alias(s)}, {when}\nseverity" for when, s in visits.items()),
        ]
        drawn = paired_close_ups((sequences[before], sequences[after]), severities, outlines)
        pictures += zip(labels, drawn, strict=True)
    caption = (
        "Both visits in register, from the least fall in leakage to the greatest. The baseline's "
        f"outline is orange and the later one green, on a late frame. {SEVERITY_KEY}"
    )
    return Gallery("follow_up", caption, pictures, 200)


def _maps(task: TaskResults, sample: str) -> tuple[np.ndarray, np.ndarray]:
    """A sample's severity and lesion. They are saved under its place among the samples."""
    maps = task.analyses.arrays(f"maps/{task['lesions']['sample'].tolist().index(sample)}")
    return maps["severity"].astype(float), maps["lesion"]


def _area(lesion: pd.Series) -> str:
    if pd.isna(lesion["area_px"]):
        return f"area unknown: {lesion['doubt'] or lesion['status']}"
    if pd.isna(lesion["area_mm2"]):
        return f"{lesion['area_px']:,.0f} px"
    return f"{lesion['area_mm2']:.2f} mm²"


def _feature_names(settings: Settings) -> list[str]:
    return feature_names(settings.phases_s, "extended" in settings.features)
