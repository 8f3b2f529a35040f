"""The part of publishing that sets a study's measurements beside its sheet, and compares them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from retinaflow.biomarkers import visits
from retinaflow.biomarkers.differences import compare
from retinaflow.biomarkers.measured import (
    Measured,
    covariate_column,
    eye_keys,
    filled_within_patients,
    task_samples,
)
from retinaflow.biomarkers.questions import Cohort, Question, SampleFacts
from retinaflow.biomarkers.results import Answer, Biomarkers
from retinaflow.framework.acquisition import acquisition_aucs, picture_factors
from retinaflow.framework.cohort_table import cohort_table
from retinaflow.framework.dictionary import SHEET_COLUMNS, describe_columns
from retinaflow.io.ledger import Outputs
from retinaflow.pipeline.jobs.rows import patient_groups
from retinaflow.pipeline.jobs.unite import Checks
from retinaflow.study.sheet import column_key

FROM_SHEET = [entry.name for entry in SHEET_COLUMNS]
FOLDS = 5  # on which the way the scans were saved is tested against the class


def publish_biomarkers(
    cohort: Cohort, values: pd.DataFrame, checks: Checks, outputs: Outputs, folder: Path
) -> Biomarkers:
    """Add the tables to `outputs`. `values` is indexed by sample, and the flags are qc.csv's."""
    pictures, flags, twins = checks
    samples = pd.DataFrame(cohort.samples, columns=SampleFacts._fields, dtype=str)
    samples = samples.assign(**_alike(samples, twins)).set_index("sample")
    covariates = pd.DataFrame(
        {name: covariate_column(name, cells) for name, cells in cohort.covariates}, samples.index
    )
    values = values.drop(columns=FROM_SHEET, errors="ignore")
    listed = _listed(covariates, cohort.inputs, values.columns)
    table = pd.concat([samples[FROM_SHEET[1:]], listed, values], axis=1, join="inner")
    dictionary = describe_columns(cohort.method, ["sample", *table], listed)
    if len(table):
        outputs.add_table(folder / "measurements.csv", table.reset_index())
        outputs.add_table(folder / "dictionary.csv", dictionary)

    excluded = flags[flags["severity"] == "excluded"].drop_duplicates("sample").set_index("sample")
    numbers = values.drop(index=excluded.index, errors="ignore").select_dtypes("number")
    compared = dictionary[dictionary["column"].isin(numbers) & (dictionary["role"] != "technical")]
    measured = Measured(
        samples,
        covariates.apply(filled_within_patients, patient=samples["patient"]),
        numbers[compared["column"]].astype(float).dropna(how="all"),
        compared.loc[compared["role"] != "further", "column"].tolist(),
        excluded["check"].to_dict(),
    )
    dated = visits.dated_samples(measured)
    rates, years = visits.yearly_rates(measured.values[measured.standard], dated)
    found = Biomarkers(
        dictionary,
        visits.mean_rates(rates, dated),
        years.tolist(),
        visits.repeatability_table(measured.values, dated),
        list(visits.visit_cautions(measured, dated)),
        {each.task: _answer(each, cohort, measured, dated, pictures) for each in cohort.questions},
    )
    if len(changes := visits.changes_table(measured.values, dated)):
        outputs.add_table(folder / "changes.csv", changes)
    if len(found.repeatability):
        outputs.add_table(folder / "repeatability.csv", found.repeatability)
    for task, answer in found.answers.items():
        outputs.add_table(folder / task / "differences.csv", answer.groups.differences)
        if answer.changes:
            outputs.add_table(folder / task / "change_differences.csv", answer.changes.differences)
    return found


def _alike(samples: pd.DataFrame, twins: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns `group` and `picture`."""
    eye = eye_keys(samples.set_index("sample"))
    # Two scans of one eye may well be nearly the same picture.
    same_eye = twins["sample"].map(eye) == twins["twin"].map(eye)
    copies = twins[twins["identical"].astype(bool) | ~same_eye]
    named = samples["patient"].mask(samples["patient"] == "", samples["sample"])
    return {
        "group": patient_groups(samples.assign(patient=named), twins),
        "picture": patient_groups(samples.assign(patient=samples.index.astype(str)), copies),
    }


def _listed(covariates: pd.DataFrame, inputs: Sequence[str], measures: pd.Index) -> pd.DataFrame:
    """The covariates as measurements.csv gives them: each once, and under a name of its own."""
    wanted = [name for name in covariates if column_key(name) not in [*FROM_SHEET, *inputs]]
    listed = covariates[wanted].convert_dtypes()
    return listed.rename(columns=lambda name: f"{name}_in_sheet" if name in measures else name)


def _answer(
    question: Question,
    cohort: Cohort,
    measured: Measured,
    dated: pd.DataFrame,
    pictures: pd.DataFrame,
) -> Answer:
    # A table's input is not compared with itself.
    given = {column_key(name) for name in [question.against, *question.adjust_for]}
    values = measured.values.drop(columns=given.intersection(cohort.inputs), errors="ignore")
    rows, left_out = task_samples(measured, question)
    rates, years = visits.task_rates(values, dated, rows, question)
    followed = rows.loc[rates.index]
    differ = followed["level"].nunique() > 1  # not where every eye begins as `before`
    changes = compare(measured, rates, followed, question) if differ else None

    cells = pd.DataFrame(dict(cohort.covariates) if len(rows) else {}).reindex(rows.index)
    described = rows.assign(label=rows["level"]).reset_index()
    table_one = cohort_table(described, list(question.classes), cells)
    groups = compare(measured, values, rows, question)
    if question.alone and question.classes:  # a classifier's evaluation makes this check itself
        groups.cautions.extend(_acquisition_cautions(described, pictures))
    return Answer(question, groups, changes, years.tolist(), left_out, table_one)


def _acquisition_cautions(rows: pd.DataFrame, pictures: pd.DataFrame) -> Iterator[str]:
    pictures = pictures[pictures["sample"].isin(rows["sample"])]
    patients = rows.groupby("label")["group"].nunique()
    if pictures.empty or len(patients) < 2 or patients.min() < FOLDS:
        return
    rows = rows.assign(y=pd.factorize(rows["label"], sort=True)[0])
    in_turn = rows.sort_values("y", kind="stable")["group"].drop_duplicates()
    fold = pd.Index(in_turn).get_indexer(rows["group"]) % FOLDS
    factors = acquisition_aucs(rows, fold, picture_factors(pictures))
    for row in factors[factors["confounds"]].itertuples():
        yield (
            f"The {row.factor} alone tells the classes apart (AUC {row.auc:.2f}). A difference may "
            "come from how the scans were taken or saved, and not from the eyes."
        )
