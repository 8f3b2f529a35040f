"""Jobs that decode every scan before the long work, and check the cohort's pictures."""

from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from retinaflow.errors import InputError, Problem
from retinaflow.io.bundle import write_bundle
from retinaflow.io.shards import Shards
from retinaflow.progress import progress
from retinaflow.study.quality import describe, find_twins, picture_flags
from retinaflow.study.samples import Sample


def describe_scans(
    samples: Iterable[Sample], previewer: str
) -> tuple[list[dict[str, Any]], list[Problem]]:
    """A row for each scan of the samples that can be read, and the faults of the others."""
    preview = resolve_name(previewer)
    rows, problems = [], []
    for sample in progress(samples, "samples"):
        own = []
        for number, scan in enumerate(sample.scans):
            try:
                keys = {"sample": sample.id, "layer": scan.layer, "scan": number}
                own.append(keys | describe(preview(scan)))
            except InputError as error:
                problems += error.at(scan.origin)
        rows += own if len(own) == len(sample.scans) else []
    return rows, problems


def inspect_batch(output: Path, samples: list[Sample], previewer: str) -> None:
    rows, _ = describe_scans(samples, previewer)
    write_bundle(output, [("pictures", pd.DataFrame(rows))] if rows else [])


def check_quality(
    output: Path, samples: list[Sample], inspections: list[str], previewer: str, grey: bool
) -> None:
    """Fails with a list of all unreadable files, having tried them again: a cause may pass."""
    pictures = Shards(inspections).table("pictures")
    read = set(pictures["sample"])
    rows, problems = describe_scans([s for s in samples if s.id not in read], previewer)
    if problems:
        raise InputError(*problems)
    pictures = pd.DataFrame(pictures.to_dict("records") + rows)
    pictures = pictures.sort_values(["sample", "scan"], ignore_index=True)
    tables = {
        "pictures": pictures.drop(columns="signature"),
        "flags": picture_flags(pictures, grey),
        "twins": find_twins(pictures),
    }
    write_bundle(output, tables.items())
