"""Who was studied, who was left out, and what is wrong with the scans."""

from collections.abc import Mapping

import pandas as pd

from retinaflow.grammar import counted
from retinaflow.io.tables import read_csv
from retinaflow.report.blocks import Block, Gallery, Notice, Section, Table, joined_intervals
from retinaflow.report.counting import can_count_eyes
from retinaflow.report.losses import cause_text, flow_table
from retinaflow.report.results import Reporter, StudyResults, TaskResults
from retinaflow.report.table_one import table_one
from retinaflow.study.familiar import TALLIES, tallies_text
from retinaflow.study.samples import DOUBT
from retinaflow.study.tasks import Loss, Task

FLAGGED_SHOWN = 24  # pictures


def cohort_section(
    results: StudyResults, task: Task, losses: Mapping[str, Loss], cohort: pd.DataFrame
) -> Section:
    reasons = {
        flag.sample: flag.message if flag.check == "excluded" else cause_text(flag.check)
        for flag in results.sheet_flags
        if flag.severity == "excluded"
    }
    listed = len(results.aliases["sample"])
    flow = flow_table(task, losses, reasons, listed)
    caption = (
        "Table 1. Counted by patient, unless a row says otherwise. Percentages are of those whose "
        "value is known. A dash stands where a cell could tell of fewer than five patients."
    )
    patients = cohort["patients"]
    if patients.iloc[:-1].sum() > patients.iloc[-1]:
        caption += " A patient who is in several classes counts in each, and once in All."
    with_eyes = can_count_eyes((sample.patient, sample.eye) for sample in task.samples)
    if not with_eyes:
        caption += " Eyes are not counted, as the sheet does not give each sample's `eye`."
    table = table_one(cohort, with_eyes)
    return Section(
        "Cohort",
        [
            Table("flow", "From the sheet to the task.", flow),
            Table("cohort", caption, table, shown=len(table)),
        ],
    )


def applied_sections(results: StudyResults, task: TaskResults) -> list[Section]:
    sections = []
    for name in results.study.applied:
        folder = task.folder / "applied" / name
        samples = read_csv(folder / "predictions.csv")["sample"].nunique()
        flagged = read_csv(folder / "qc.csv").groupby("check")["sample"].nunique()
        text = f"The final model, with frozen decisions, predicted {counted(samples, 'sample')}."
        blocks: list[Block] = [
            *map(Notice, results.shift_warning(task, name)),
            text,
            Table(f"{name}_flags", "Flagged samples.", flagged.reset_index(name="samples")),
        ]
        if (folder / "metrics.csv").exists():
            table = read_csv(folder / "metrics.csv").drop(columns="protocol")
            metrics = joined_intervals(table[~table["metric"].isin(TALLIES)])
            caption = f"{tallies_text(table)} Patients under other ids are assumed to be new."
            blocks.append(Table(f"{name}_metrics", caption, metrics))
        sections.append(Section(f"Applied to {name}", blocks))
    return sections


def quality_section(results: StudyResults, reporter: Reporter) -> Section:
    flags = results.flags.rename(columns={"sample": "alias"})
    if flags.empty:
        text = "No scan is blank, saturated, duplicated, of an odd size or short of a layer."
        return Section("Quality control", [text])
    # The rarest faults first, so that a common one does not hide the others.
    flags = flags.sort_values("check", key=lambda c: c.map(c.value_counts()), kind="stable")
    by_gravity = flags.sort_values("severity", key=lambda s: -s.map(DOUBT), kind="stable")
    by_check = by_gravity.groupby(["severity", "check"], sort=False)["alias"]
    summary = by_check.nunique().reset_index(name="samples")
    measured = {results.alias(sample.id): sample.id for sample in results.study.samples}
    serious = flags[(flags["severity"] != "note") & flags["alias"].isin(list(measured))]
    checks_of = serious.groupby("alias", sort=False)["check"].unique()
    layers = max(len(results.study.layers), 1)
    pictures = [
        (f"{results.title(measured[alias], part)}\n{', '.join(map(cause_text, checks))}", picture)
        for alias, checks in checks_of.head(max(FLAGGED_SHOWN // layers, 1)).items()
        for part, picture in reporter.pictures(results, measured[alias])
    ]
    return Section(
        "Quality control",
        [
            Table("qc_summary", "Flagged samples. Only the excluded ones are left out.", summary),
            Table("qc", "Each flag, the gravest first.", by_gravity, shown=15),
            Gallery("flagged", f"Flagged scans. {reporter.overlay_key}".strip(), pictures, 208),
        ],
    )
