"""The headline and the sections that every classifier's task gets."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from retinaflow.grammar import counted
from retinaflow.learn.classifiers.catalogue import TITLES
from retinaflow.report import curves
from retinaflow.report.blocks import (
    Block,
    Headline,
    Pictures,
    Plot,
    Section,
    Table,
    joined_intervals,
    with_interval,
)
from retinaflow.report.decisions import decision_text, mistake_blocks
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.table_one import plain_name
from retinaflow.report.wording import folds_note, validation_design
from retinaflow.stats.grades import DISTANCE, KAPPA

# By their names in a leaderboard, where the kernel search has its own SVM.
CLASSIFIERS = {str(kind): title for kind, title in TITLES.items()} | {"svm": "SVM"}


class ClassificationReporter(Reporter):
    """A method adds its own sections to these, and says what its paper does differently."""

    evidence = "images"  # what the model sees, as opposed to the covariates
    published_by = "The paper's own procedure"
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

    def mistake_pictures(
        self, results: StudyResults, task: TaskResults, row: pd.Series
    ) -> Pictures:
        """For a wrong row of predictions: the eye, and whatever explains the decision."""
        return self.pictures(results, row["sample"])

    def mistake_key(self, task: TaskResults) -> str:
        """What the colours in those pictures mean."""
        return self.overlay_key

    def measuring_text(self, results: StudyResults) -> str:
        tried = {kind for task in results.tasks for kind in task.leaderboard["classifier"]}
        return classifiers_text(tried) if tried else ""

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
        sentences = [self.answer(task), *_grades_text(task)]
        if low <= 0.5:
            sentences.append("The interval includes 0.5: this result could be chance.")
        for metric, name in (("auc", "AUC"), ("accuracy", "accuracy")):
            if not np.isnan(published := task.metric(metric, "published")[0]):
                sentences.append(
                    f"{self.published_by} gives {name} {published:.2f}. {self.published_note}"
                )
                break
        if not np.isnan(p := task.metric("permutation_p")[0]):
            draws = task.analyses.table("permutations")["auc"].count()
            sentences.append(f"Against {draws} runs on shuffled labels, p = {p:.3g}.")
        warnings = [*_confounder_warnings(task, self.evidence), *folds_note(results, task)]
        return Headline("AUC", value, low, high, task.counts, sentences, warnings)

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        draw = partial(self.mistake_pictures, results, task)
        key = self.mistake_key(task)
        return [
            Section("Accuracy", partial(self._accuracy, task)),
            Section("Other explanations", partial(self.other_explanations, task)),
            Section("Mistakes", partial(mistake_blocks, results, task, draw, key)),
            Section("Candidates", partial(self._candidates, task)),
        ]

    def other_explanations(self, task: TaskResults) -> list[Block]:
        """How well the label can be told without the evidence."""
        return _confounders(task, self.evidence)

    def validation_text(self, results: StudyResults, task: TaskResults) -> str:
        settings = results.planned(task).settings
        aims = [f"a {name} of {level:g}" for name, level in settings.threshold if level]
        decision = decision_text(task)
        if len(task.classes) == 2:
            aim = [*aims, "Youden’s index"][0]
            decision = f"Thresholds were set on inner predictions for {aim}. {decision}"
        averaged = f"Probabilities were averaged for each {settings.unit} before scoring. "
        return (
            f"{validation_design(results, task)} {self.ensemble_text(task)} {decision} "
            f"{averaged if settings.unit != 'sample' else ''}"
            "AUC was counted on pairs within a fold, and 95% score intervals took the patient as "
            f"the unit. The nested AUC was {with_interval(*task.metric('auc'))}. "
            f"{_saved_model_text(task)}"
        )

    def _accuracy(self, task: TaskResults) -> list[Block]:
        scored, classes = task["scored"], task.classes
        metrics = joined_intervals(task["metrics"])
        side_by_side = metrics.pivot(index="metric", columns="protocol", values="value")
        caption = (
            "Nested, with 95% intervals: nothing was chosen on the patients it was tested on. "
            f"Published: {self.published_by.lower()} ({self.published_spread})."
        )
        if len(classes) > 2:
            caption += " Metrics are averaged over each class against the rest."
        table = side_by_side.loc[metrics["metric"].unique()].reset_index()
        brier = with_interval(*task.metric("brier"))
        return [
            Table("metrics", caption, table),
            decision_text(task),
            Plot(
                "roc",
                "ROC curve, averaged over folds, with its AUC and 95% interval. The dot marks the "
                "decisions made.",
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
            f" {counted(failed.sum(), 'fit')} of {counted((failed > 0).sum(), 'candidate')} did "
            "not converge; a candidate is never chosen where it failed."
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
    titles = [title for kind, title in CLASSIFIERS.items() if kind in chosen]
    return f"The classifiers were: {', '.join(titles)}."


def _grades_text(task: TaskResults) -> list[str]:
    """Empty unless the classes are ordered."""
    kappa, low, high = task.metric(KAPPA)
    if np.isnan(kappa):
        return []
    near, *far = (task.metric(f"{DISTANCE}{n}")[0] for n in range(1, len(task.classes)))
    return [
        f"Quadratic weighted kappa is {kappa:.2f} ({low:.2f} to {high:.2f}): {near:.0%} were off "
        f"by one grade, and {sum(far):.0%} by more."
    ]


def _saved_model_text(task: TaskResults) -> str:
    members = task["members"][task["members"]["final"]]

    def tally(names: pd.Series) -> str:
        return ", ".join(f"{name} ({count})" for name, count in names.value_counts().items())

    text = f"The saved model's members are: {tally(members['classifier'].map(CLASSIFIERS))}."
    if "layers" in members and task.leaderboard["layers"].nunique() > 1:
        layers = members["layers"].str.split(" + ", regex=False).explode()
        text += f" They read the layers: {tally(layers)}."
    return text


def _confounder_warnings(task: TaskResults, evidence: str) -> list[str]:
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
                f"The covariates alone reach AUC {alone.auc:.2f}. The {evidence} add "
                f"{gain.auc:.2f} to that ({gain.low:.2f} to {gain.high:.2f})."
            )
    return warnings


def _confounders(task: TaskResults, evidence: str) -> list[Block]:
    blocks: list[Block] = []
    if len(factors := task["acquisition"]):
        caption = "AUC of each fact of acquisition alone. Near 0.5, it cannot explain the result."
        blocks.append(Table("acquisition", caption, joined_intervals(factors, "auc")))
    else:
        blocks.append("Image size, shape, compression and format do not vary, nor site or device.")
    if len(covariates := task["covariates"]):
        caption = f"Logistic regression on the covariates, on the same folds as the {evidence}."
        covariates = covariates.assign(model=covariates["model"].str.replace("images", evidence))
        blocks.append(Table("covariates", caption, joined_intervals(covariates, "auc")))
    else:
        blocks.append("No covariates are listed, so age or sex may explain part of the result.")
    if len(subgroups := task["subgroups"]):
        keys = ["covariate", "subgroup"]
        long = joined_intervals(subgroups)
        counts = long.drop(columns=["metric", "value"]).drop_duplicates(keys)
        table = counts.join(long.pivot(index=keys, columns="metric", values="value"), on=keys)
        caption = (
            "Nested metrics by subgroup, with the number of cases scored in each class. A dash "
            "stands where a cell could tell of fewer than five patients."
        )
        table = table.assign(covariate=table["covariate"].map(plain_name))
        blocks.append(Table("subgroups", caption, table))
    return blocks
