"""A study's sheet as it was understood."""

from retinaflow.study.cohort import Study, for_measuring
from retinaflow.study.samples import SheetRules


def resolved_rows(study: Study, rules: SheetRules) -> list[dict[str, str]]:
    """One row for each file, without the columns that measuring does not read."""
    return [
        {"sample": sample.id, "patient": sample.patient, "eye": sample.eye, "label": sample.label}
        | dict(sorted(scan.values.items()))
        | {"path": scan.path}
        for sample in study.samples
        for scan in for_measuring(sample, rules).scans
    ]
