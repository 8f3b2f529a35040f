"""Jobs that decode and examine every scan before the long work, and check the cohort's pictures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.framework.examining import examined
from retinaflow.framework.modality import Modality
from retinaflow.framework.pictures import correction_of
from retinaflow.io.bundle import Bundle, write_bundle
from retinaflow.io.bundles import Bundles
from retinaflow.io.digests import refuse_changed
from retinaflow.pipeline.jobs.arguments import Inspect
from retinaflow.progress import progress
from retinaflow.study.quality import Preview, describe, describe_cells, find_twins, picture_flags
from retinaflow.study.samples import Sample


class Inspection(NamedTuple):
    samples: list[Sample]  # those that can be read, with their corrections
    pictures: list[dict[str, object]]  # a row for each of their scans
    problems: list[Problem]  # the faults of the others


def inspect_samples(samples: Iterable[Sample], modality: Modality) -> Inspection:
    found = Inspection([], [], [])
    for listed in progress(samples, "samples"):
        if not modality.sheet.has_scans:
            cells = [listed.scans[0].values.get(name, "") for name in modality.sheet.inputs]
            keys = {"sample": listed.id, "layer": "", "scan": 0}
            found.samples.append(listed)
            found.pictures.append(keys | describe_cells(cells))
            continue
        try:
            sample, previews = examined(listed, modality)
        except InputError as error:
            found.problems.extend(error.problems)
            continue
        found.samples.append(sample)
        found.pictures.extend(picture_rows(sample, previews, modality))
    return found


def picture_rows(
    sample: Sample, previews: list[Preview], modality: Modality
) -> Iterator[dict[str, object]]:
    """One for each scan of a sample that has been examined."""
    for number, (scan, preview) in enumerate(zip(sample.scans, previews, strict=True)):
        faults = [] if sample.left_out else modality.faults(scan, preview)
        keys = {"sample": sample.id, "layer": scan.layer, "scan": number}
        yield keys | describe(preview, correction_of(scan), faults)


def inspect_batch(job: Inspect, output: str) -> None:
    samples, rows, _ = inspect_samples(job.scans.samples, job.modality)
    refuse_changed(job.scans.files)
    corrections = {
        sample.id: [(scan.layer, correction_of(scan).to_json()) for scan in sample.scans]
        for sample in samples
    }
    members = {"corrections": corrections} | ({"pictures": pd.DataFrame(rows)} if rows else {})
    write_bundle(Path(output), members.items())


def check_quality(job: Inspect, inspections: list[str], output: str) -> None:
    """Fails with a list of all unreadable files, having tried them again: a cause may pass."""
    pictures = Bundles(inspections).table("pictures")
    read = set(pictures["sample"])
    _, rows, problems = inspect_samples(
        [s for s in job.scans.samples if s.id not in read], job.modality
    )
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(pictures.to_dict("records") + rows)
    pictures = pictures.sort_values(["sample", "scan"], ignore_index=True)
    members = {
        "pictures": pictures.drop(columns="signature"),
        "flags": picture_flags(pictures, job.modality.grey),
        "twins": find_twins(pictures),
    }
    # Under each inspection's name, BATCH-FINGERPRINT, so that a measuring job reads only its own.
    members |= {Path(path).stem: Bundle(path)["corrections"] for path in inspections}
    refuse_changed(job.scans.files)
    write_bundle(Path(output), members.items())
