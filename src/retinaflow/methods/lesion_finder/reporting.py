"""The report's sections on the outlines, their areas, and what more tracing would bring."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from retinaflow.grammar import counted
from retinaflow.learn.perceptron import HIDDEN_UNITS
from retinaflow.methods.lesion_finder.method import LesionFinder
from retinaflow.methods.lesion_finder.pictures import overlays
from retinaflow.methods.lesion_finder.scores import Areas, areas_of
from retinaflow.methods.lesion_finder.totals import DOUBTS
from retinaflow.methods.lesion_finder.tracings import CORRECTED, DRAWN
from retinaflow.report.blocks import (
    COLOURS,
    Block,
    Gallery,
    Headline,
    Notice,
    Plot,
    Section,
    Table,
    new_figure,
    with_interval,
)
from retinaflow.report.outlines import metrics_table
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.wording import folds_note, validation_design
from retinaflow.stats.outlines import spread

PICTURED, UNCERTAIN_PICTURED = 9, 6
EXPORTED = ("pictures", "learning_curve")
UNITS = {"mm2": "mm²", "px": "px"}
IN_WORDS = (
    "sensitivity", "precision", "lesions_found", "false_lesions_per_scan", "clear_scans_left_clear",
)  # fmt: skip
KNOWN = {
    "bscan": "its depth in the retina and the chance of each tissue there, by a fixed network",
    "fundus": "the vessels and the disc near it, once uneven light had been taken out",
    "plain": "the picture's contrast",
}


@dataclass
class OutlineReporter(Reporter):
    method: LesionFinder

    def headline(self, results: StudyResults, task: TaskResults) -> Headline:
        scores, pictures = task["predictions"].drop_duplicates("sample"), task["pictures"]
        sensitivity, precision, found, false, left_clear = (
            task.metric(name)[0] for name in IN_WORDS
        )
        sentences = [
            f"In patients it had never seen, the model outlined {sensitivity:.0%} of the traced "
            f"area, and {precision:.0%} of what it outlined was traced."
            if scores["found_px"].any()
            else "In patients it had never seen, the model outlined nothing.",
            f"It found {found:.0%} of {scores['traced_lesions'].sum():,} lesions, with "
            f"{false:.1f} false ones per scan.",
            f"It drew nothing in {left_clear:.0%} of {clear:,} clear scans."
            if (clear := scores["clear_pictures"].sum())
            else "No scan was traced as clear, so how often it outlines a healthy one is unknown.",
        ]
        if corrected := (pictures["tracing"] == CORRECTED).sum():
            sentences.append(
                f"{counted(corrected, 'corrected outline')} trained it. Corrections are not "
                "scored, as they began as a model's own outlines."
            )
        warnings = (
            [f"{DOUBTS['poor_model']}."] if "poor_model" in set(task["flags"]["check"]) else []
        )
        counts = f"{len(scores):,} samples, {scores['patient'].nunique():,} patients"
        value, low, high = task.metric("dice")
        return Headline("Dice", value, low, high, counts, sentences, warnings)

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        return [
            Section("Accuracy", partial(_accuracy, results, task)),
            Section("Outlines", partial(_outlines, results, task)),
            Section("What to trace next", partial(_next_round, results, task)),
        ]

    def study_sections(self, results: StudyResults) -> list[Section]:
        text = "Nothing is traced yet. Trace three patients or more in `retinaflow review`."
        return [] if results.study.tasks else [Section("Lesions", [Notice(text)])]

    def measuring_text(self, results: StudyResults) -> str:
        if not results.tasks:
            return ""
        return (
            "Each pixel was described by Gaussian, edge, ridge and morphological filters at "
            f"several scales, and by {KNOWN[self.method.settings.modality]}. A multilayer "
            f"perceptron ({' and '.join(map(str, HIDDEN_UNITS))} hidden units) learnt from the "
            "tracings which pixels are lesion."
        )

    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        return (
            f"{validation_design(results, task)} The threshold and the smallest lesion were chosen "
            "by an inner cross-validation of each training part. Dice, pooled over pixels, was "
            f"{with_interval(*task.metric('dice'))}; the 95% interval took the patient as "
            "the unit. Each traced patient was measured by the model that held them out."
        )

    def exports(self, results: StudyResults) -> dict[str, pd.DataFrame]:
        return {name: task[name] for task in results.tasks[:1] for name in EXPORTED}


def _accuracy(results: StudyResults, task: TaskResults) -> list[Block]:
    caption = (
        "With 95% intervals. Dice, sensitivity and precision are pooled over pixels, so large "
        "lesions weigh most; mean Dice weighs each sample with a lesion alike. A lesion is found "
        "if an outline touches it, and an outline is false if it touches none."
    )
    areas, rule = areas_of(task["predictions"].drop_duplicates("sample")), task["rule"]
    metrics, unit = task["metrics"], UNITS[areas.unit]
    names = ("bias", "lower_limit", "upper_limit")
    lines = [task.metric(f"area_{name}_{areas.unit}")[0] for name in names]
    bias, lower, upper = (f"{value:,.0f}" if unit == "px" else f"{value:.3g}" for value in lines)
    return [
        metrics_table(metrics[~metrics["metric"].str.endswith(tuple(UNITS))], caption),
        *folds_note(results, task),
        Plot(
            "bland_altman",
            f"Bland-Altman plot. An outline's area less its tracing's is {bias} {unit} on average, "
            f"with 95% limits of agreement of {lower} to {upper}. Where the points fan out, the "
            "limits are too wide for small lesions and too narrow for large ones.",
            _bland_altman(areas, lines),
        ),
        f"The saved model outlines what has a probability over {rule['threshold']:g}, in parts of "
        f"{rule['smallest']} or more cells of its working grid.",
    ]


def _bland_altman(areas: Areas, lines: list[float]) -> Figure:
    figure, axes = new_figure(4.6, 3.2)
    axes.plot((areas.found + areas.traced) / 2, areas.found - areas.traced, "o", ms=4, alpha=0.6)
    axes.axhline(0, color="lightgrey", lw=0.8, zorder=0)
    for value, style in zip(lines, ("-", "--", "--"), strict=True):
        axes.axhline(value, color=COLOURS[1], ls=style, lw=1)
    unit = UNITS[areas.unit]
    axes.locator_params(nbins=5)
    axes.set(xlabel=f"mean of the two areas ({unit})", ylabel=f"outlined − traced ({unit})")
    return figure


def _outlines(results: StudyResults, task: TaskResults) -> list[Block]:
    scored = task["pictures"][task["pictures"]["tracing"] == DRAWN]
    ranked = scored.dropna(subset="dice").sort_values("dice", kind="stable")
    caption = "Held-out outlines in green, from the worst to the best. The tracing is blue."
    shown = ["sample", "traced_px", "found_px", "dice", "traced_lesions", "lesions_found"]
    scores = task["predictions"].drop_duplicates("sample").sort_values("dice", kind="stable")
    return [
        *_gallery(results, task, spread(ranked, PICTURED), "dice", caption),
        Table("samples", "The worst outlines first.", scores[[*shown, "false_lesions"]], 15),
    ]


def _next_round(results: StudyResults, task: TaskResults) -> list[Block]:
    untraced = task["pictures"].query("tracing == ''").dropna(subset="uncertainty")
    ranked = untraced.sort_values("uncertainty", ascending=False, kind="stable")
    least_certain = ranked.drop_duplicates("sample").head(UNCERTAIN_PICTURED)
    caption = "The least certain of the untraced. `retinaflow review` lists them first, to correct."
    return [
        Plot(
            "learning_curve",
            "Held-out Dice against the number of patients trained on. While it still rises, more "
            "tracing will pay. It is estimated from a sample of pixels, at each fold's threshold "
            "and with no smallest lesion, so its last point is near the headline and not on it.",
            _learning_curve(task["learning_curve"]),
        ),
        *_gallery(results, task, least_certain, "uncertainty", caption),
    ]


def _learning_curve(curve: pd.DataFrame) -> Figure:
    figure, axes = new_figure(4.0, 2.8)
    axes.plot(curve["patients"], curve["dice"], "o-", ms=4)
    axes.set(xlabel="patients traced", ylabel="Dice", xlim=(0, None), ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _gallery(
    results: StudyResults, task: TaskResults, chosen: pd.DataFrame, column: str, caption: str
) -> list[Block]:
    titles = [
        f"{results.title(sample, picture and f'B-scan {picture}')}: {column} {value:.2f}"
        for sample, picture, value in chosen[["sample", "picture", column]].to_numpy()
    ]
    if not titles:
        return []
    pictures = list(zip(titles, overlays(results, task, chosen), strict=True))
    return [Gallery(f"by_{column}", caption, pictures, 280)]
