"""A study's sheet as it was understood."""

from retinaflow.study.cohort import Study, for_measuring
from retinaflow.study.samples import SheetRules, id_column


def resolved_rows(study: Study, rules: SheetRules) -> list[dict[str, str]]:
    """One row for each file, without the columns that measuring does not read."""
    return [
        {"sample": sample.id, "patient": sample.patient, "eye": sample.eye, "label": sample.label}
        | dict(sorted(scan.values.items()))
        | {column: sample.values[column] for column in map(id_column, study.sheet.parts)}
        | ({"path": scan.path} if rules.has_scans else {})
        for sample in study.samples
        for scan in for_measuring(sample, rules).scans
    ]
