"""The headline and the sections that every classifier's task gets."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from retinaflow.learn.classifiers.catalogue import TITLES
from retinaflow.report import curves
from retinaflow.report.blocks import (
    Block,
    Gallery,
    Headline,
    Plot,
    Section,
    Table,
    joined_intervals,
    with_interval,
)
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.wording import folds_note, validation_design

MISTAKES_SHOWN = 18


class ClassificationReporter(Reporter):
    """A method adds its own sections to these, and says what its paper does differently."""

    published_note = (
        "That figure is optimistic: it is the best of many candidates, measured on the eyes that "
        "chose it."
    )
    published_spread = "mean ± one SD over folds"

    def ensemble_text(self, task: TaskResults) -> str:
        """How each outer fold's model was made from the candidates."""
        members = int(task["members"]["final"].sum())
        made = "the best one was" if members == 1 else f"the best {members} were each"
        return (
            f"Within each training part, {len(task.leaderboard):,} candidates were ranked by inner "
            f"AUC; {made} calibrated on inner predictions (Platt scaling)"
            f"{'.' if members == 1 else ', and their probabilities averaged.'}"
        )

    def answer(self, task: TaskResults) -> str:
        """The headline's first sentence."""
        classes = task.classes
        if len(classes) == 2:
            found, cleared = task.metric("sensitivity")[0], task.metric("specificity")[0]
            return (
                f"For patients it had never seen, the model found {found:.0%} of the {classes[1]} "
                f"cases and was right about {cleared:.0%} of the {classes[0]} ones."
            )
        shares = [f"{task.metric(f'sensitivity_{name}')[0]:.0%} of {name}" for name in classes]
        return f"For patients it had never seen, the model recognised {', '.join(shares)}."

    def headline(self, results: StudyResults, task: TaskResults) -> Headline:
        value, low, high = task.metric("auc")
        sentences = [self.answer(task)]
        if low <= 0.5:
            sentences.append("The interval includes 0.5: this result could be chance.")
        for metric, name in (("auc", "AUC"), ("accuracy", "accuracy")):
            if not np.isnan(published := task.metric(metric, "published")[0]):
                sentences.append(
                    f"The paper's own procedure gives {name} {published:.2f}. {self.published_note}"
                )
                break
        if not np.isnan(p := task.metric("permutation_p")[0]):
            draws = task.analyses.table("permutations")["auc"].count()
            sentences.append(f"Against {draws} runs on shuffled labels, p = {p:.3g}.")
        warnings = [*_confounder_warnings(task), *folds_note(results, task)]
        return Headline("AUC", value, low, high, task.counts, sentences, warnings)

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        return [
            Section("Accuracy", self._accuracy(task)),
            Section("Other explanations", _confounders(task)),
            Section("Mistakes", _mistakes(results, task)),
            Section("Candidates", self._candidates(task)),
        ]

    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        settings = results.planned(task).settings
        aims = [f"a {name} of {level:g}" for name, level in settings.threshold if level]
        decision = (
            f"The threshold was set on inner predictions for {[*aims, 'Youden’s index'][0]}."
            if len(task.classes) == 2
            else "Each class's probability was weighed against its share of the training rows."
        )
        averaged = f"Probabilities were averaged for each {settings.unit} before scoring. "
        return (
            f"{validation_design(results, task)} {self.ensemble_text(task)} {decision} "
            f"{averaged if settings.unit != 'sample' else ''}"
            "AUC was counted on pairs within a fold, and 95% score intervals took the patient as "
            f"the unit. The nested AUC was {with_interval(*task.metric('auc'))}."
        )

    def _accuracy(self, task: TaskResults) -> list[Block]:
        scored, classes = task["scored"], task.classes
        metrics = joined_intervals(task["metrics"])
        side_by_side = metrics.pivot(index="metric", columns="protocol", values="value")
        caption = (
            "Nested, with 95% intervals: nothing was chosen on the patients it was tested on. "
            f"Published: the paper's own procedure ({self.published_spread})."
        )
        if len(classes) > 2:
            caption += " Metrics are averaged over each class against the rest."
        table = side_by_side.loc[metrics["metric"].unique()].reset_index()
        brier = with_interval(*task.metric("brier"))
        return [
            Table("metrics", caption, table),
            Plot(
                "roc",
                "ROC curve, averaged over folds. The dot marks the decisions made.",
                curves.roc_figure(scored, classes),
            ),
            Plot("confusion", "Confusion matrix.", curves.confusion_figure(scored, classes)),
            Plot(
                "precision_recall",
                "Precision against recall. The dotted line is chance.",
                curves.precision_recall_figure(scored, classes),
            ),
            Plot(
                "calibration",
                f"Calibration. Brier score {brier}; lower is better.",
                curves.calibration_figure(scored, classes),
            ),
        ]

    def _candidates(self, task: TaskResults) -> list[Block]:
        board, members = task.leaderboard, task["members"]
        failed = board["failed_fits"]
        text = self.ensemble_text(task) + " The saved model was made the same way, from all rows."
        text += (
            f" {failed.sum():,} fits of {(failed > 0).sum():,} candidates did not converge; a "
            "candidate is never chosen where it failed."
            if failed.any()
            else " Every fit converged."
        )
        outer = members[~members["final"]]
        chosen = outer["id"].value_counts() / outer["fold"].nunique()
        top = board[["id", "auc", "auc_sd", "balanced_accuracy"]].head(10)
        top = top.assign(share_of_folds_chosen=top["id"].map(chosen).fillna(0))
        caption = "The best candidates by plain cross-validation. These scores are optimistic."
        return [text, Table("best_candidates", caption, top.rename(columns={"id": "candidate"}))]


def classifiers_text(chosen: Collection[str]) -> str:
    titles = [title for kind, title in TITLES.items() if kind in chosen]
    return f"The classifiers were: {', '.join(titles)}."


def _confounder_warnings(task: TaskResults) -> list[str]:
    factors = task["acquisition"]
    warnings = [
        f"The {row.factor} alone predicts the label (AUC {row.auc:.2f}). The model may have learnt "
        f"the {row.factor} rather than the disease."
        for row in factors[factors["confounds"]].itertuples()
    ]
    if len(covariates := task["covariates"]):
        alone, gain = (
            covariates.set_index("model")
            .loc[["covariates alone", "gain from the images"]]
            .itertuples()
        )
        if alone.low > 0.5:
            warnings.append(
                f"The covariates alone reach AUC {alone.auc:.2f}. The images add {gain.auc:.2f} to "
                f"that ({gain.low:.2f} to {gain.high:.2f})."
            )
    return warnings


def _confounders(task: TaskResults) -> list[Block]:
    blocks: list[Block] = []
    if len(factors := task["acquisition"]):
        caption = "AUC of each fact of acquisition alone. Near 0.5, it cannot explain the result."
        blocks.append(Table("acquisition", caption, joined_intervals(factors, "auc")))
    else:
        blocks.append("Image size, shape, compression and format do not vary, nor site or device.")
    if len(covariates := task["covariates"]):
        caption = "Logistic regression on the covariates, on the same folds as the images."
        blocks.append(Table("covariates", caption, joined_intervals(covariates, "auc")))
    else:
        blocks.append("No covariates are listed, so age or sex may explain part of the result.")
    if len(subgroups := task["subgroups"]):
        keys = ["covariate", "subgroup", "patients"]
        wide = joined_intervals(subgroups).pivot(index=keys, columns="metric", values="value")
        blocks.append(Table("subgroups", "Nested metrics by subgroup.", wide.reset_index()))
    return blocks


def _mistakes(results: StudyResults, task: TaskResults) -> list[Block]:
    first_pass = task["predictions"].query("repeat == 0")
    wrong = first_pass[first_pass["label"] != first_pass["predicted"]]
    if wrong.empty:
        return ["Nothing was misclassified."]
    probabilities = wrong[[f"p_{name}" for name in task.classes]].to_numpy()
    of_truth = probabilities[range(len(wrong)), pd.Index(task.classes).get_indexer(wrong["label"])]
    wrong = wrong.iloc[np.argsort(of_truth, kind="stable")].drop(columns=["repeat", "fold"])
    pictures = [
        (
            f"{results.alias(row.sample)}: {row.label}, called {row.predicted}",
            results.preview(results.samples[row.sample].scans[0]).picture,
        )
        for row in wrong.drop_duplicates("sample").head(MISTAKES_SHOWN).itertuples()
        if "region" not in wrong  # a thumbnail cannot show a region
    ]
    caption = f"{len(wrong):,} of {len(first_pass):,} were misclassified, the most confident first."
    return [
        Table("mistakes", caption, wrong, shown=8),
        Gallery("mistakes", "The worst of them.", pictures, 136),
    ]
