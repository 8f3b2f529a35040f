"""Prose for a paper, written from the facts of a run."""

import pandas as pd
import yaml

from retinaflow.grammar import counted
from retinaflow.report.blocks import Block, Listing, Section, Table
from retinaflow.report.losses import causes_text
from retinaflow.report.public_config import public_settings
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.reviewing import review_text

AUTHOR = "For the author"


def folds_note(results: StudyResults, task: TaskResults) -> list[str]:
    validation, used = results.study.settings.validation, task["folds"]["fold"].nunique()
    if validation.leave_out or validation.test or used >= validation.folds:
        return []
    return [f"There are too few patients for {validation.folds} folds, so {used} were used."]


def validation_design(results: StudyResults, task: TaskResults) -> str:
    validation, folds = results.study.settings.validation, task["folds"]["fold"].nunique()
    if validation.leave_out:
        design = f"by leaving out each {validation.leave_out} in turn ({folds} in all)"
    elif validation.test:
        design = f"on a test part set aside by {' and '.join(validation.test)}"
    else:
        design = f"by {'nested, stratified ' if task.classes else ''}{folds}-fold cross-validation"
    repeats = f", repeated {validation.repeats} times" if validation.repeats > 1 else ""
    return (
        f"The task {task.name} ({task.counts}) was validated {design}{repeats}. No patient was on "
        "both sides of any split, and samples that share a picture counted as one patient."
    )


def methods_section(
    results: StudyResults,
    reporter: Reporter,
    method: str,
    statistics: list[str],
    software: dict[str, str],
) -> Section:
    """`statistics` are the paragraphs on differences, changes and repeatability."""
    study = results.study
    listed, excluded = len(results.aliases["sample"]), results.exclusions.values()
    eyes = " of generated eyes" if results.generated else ""
    opening = f"We analysed {counted(listed - len(excluded), 'sample')}{eyes} with {method}. "
    if excluded:
        opening += (
            f"Of {listed:,} listed, we left out {len(excluded):,} ({causes_text(excluded)}). "
        )
    opening += f"{reporter.measuring_text(results)} {review_text(study)}".rstrip()
    versions = ", ".join(f"{name} {version}" for name, version in software.items())
    settings = public_settings(study.settings, study.sheet.samples)
    config = {"seed": study.seed, "studies": {study.name: settings}}
    blocks: list[Block] = [
        opening,
        *(_task_text(results, reporter, task) for task in results.tasks),
        *filter(None, statistics),
        f"The random seed was {study.seed}. The installed software was {versions}.",
        "The config with all defaults filled in, and without paths and ids:",
        Listing(yaml.dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)),
    ]
    return Section("Methods, for your paper", blocks)


def _task_text(results: StudyResults, reporter: Reporter, task: TaskResults) -> str:
    sentences = [reporter.validation_text(results, task), results.losses_text(task)]
    return " ".join(filter(None, [*sentences, *results.external_texts(task)]))


def tripod_section(results: StudyResults, reporter: Reporter) -> Section:
    """The items of TRIPOD+AI (Collins et al., BMJ 2024), by their numbers and topics."""
    settings = results.study.settings
    covariates = ", ".join(settings.covariates)
    external = "".join(f". For the author: how {name} differs" for name in settings.apply)
    items = [
        ("1–4", "Title, abstract, background, objectives", AUTHOR),
        ("5–6", "Data sources, setting, eligibility", AUTHOR),
        ("7", "Data preparation", "See Quality control and Methods"),
        ("8", "Outcome", "For the author: who made the labels or masks, and how"),
        ("9", "Predictors", reporter.predictors_text),
        ("10", "Sample size", "See each task's cohort. For the author: why this size"),
        ("11", "Missing data", "Samples that lack a file are left out and counted in the flow"),
        ("12", "Analytical methods", "See Methods"),
        ("13", "Class imbalance", "Handled on training rows alone; see Methods"),
        ("14", "Fairness", f"Compared across {covariates}" if covariates else AUTHOR),
        ("15", "Model output", "See Methods, and each task's predictions.csv"),
        ("16", "Training against evaluation data", f"One cohort, split by patient{external}"),
        ("17–19", "Ethics, open science, patient involvement", AUTHOR),
        ("20", "Participants", "See each task's cohort and flow"),
        ("21", "Model development", "; ".join(f"{t.name}: {t.counts}" for t in results.tasks)),
        ("22", "Model specification", "Each task's model.zip, used with `retinaflow predict`"),
        ("23", "Model performance", "See each task's accuracy, with intervals"),
        ("24", "Model updating", "None"),
        ("25–27", "Interpretation, limitations, usability", AUTHOR),
    ]  # fmt: skip
    table = pd.DataFrame(items, columns=["item", "topic", "answer"])
    return Section(
        "TRIPOD+AI", [Table("tripod", "What this run can answer, and what only you can.", table)]
    )
