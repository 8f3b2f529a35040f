"""Jobs that decode every scan before the long work, and check the cohort's pictures."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.modality import Modality
from retinaflow.io.bundle import write_bundle
from retinaflow.io.bundles import Bundles
from retinaflow.io.digests import refuse_changed
from retinaflow.pipeline.jobs.arguments import Inspect
from retinaflow.progress import progress
from retinaflow.study.quality import describe, find_twins, picture_flags
from retinaflow.study.samples import Sample


def describe_scans(
    samples: Iterable[Sample], modality: Modality
) -> tuple[list[dict[str, object]], list[Problem]]:
    """A row for each scan of the samples that can be read, and the faults of the others."""
    rows, problems = [], []
    for sample in progress(samples, "samples"):
        own = []
        for number, scan in enumerate(sample.scans):
            try:
                keys = {"sample": sample.id, "layer": scan.layer, "scan": number}
                own.append(keys | describe(modality.preview(scan)))
            except InputError as error:
                problems += error.at(scan.origin)
        rows += own if len(own) == len(sample.scans) else []
    return rows, problems


def inspect_batch(job: Inspect, output: str) -> None:
    rows, _ = describe_scans(job.scans.samples, job.modality)
    refuse_changed(job.scans.files)
    write_bundle(Path(output), [("pictures", pd.DataFrame(rows))] if rows else [])


def check_quality(job: Inspect, inspections: list[str], output: str) -> None:
    """Fails with a list of all unreadable files, having tried them again: a cause may pass."""
    pictures = Bundles(inspections).table("pictures")
    read = set(pictures["sample"])
    rows, problems = describe_scans(
        [s for s in job.scans.samples if s.id not in read], job.modality
    )
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(pictures.to_dict("records") + rows)
    pictures = pictures.sort_values(["sample", "scan"], ignore_index=True)
    tables = {
        "pictures": pictures.drop(columns="signature"),
        "flags": picture_flags(pictures, job.modality.grey),
        "twins": find_twins(pictures),
    }
    refuse_changed(job.scans.files)
    write_bundle(Path(output), tables.items())
