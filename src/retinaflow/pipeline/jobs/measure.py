"""The job that measures one batch of samples by one recipe."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from retinaflow.framework.examining import as_inspected, stored_corrections
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.io.bundle import Bundle
from retinaflow.io.digests import refuse_changed
from retinaflow.pipeline.jobs.arguments import Measure


def measure(job: Measure, checks: str, details: str, **shards: str) -> None:
    files = BatchFiles(Path(details), {kind: Path(path) for kind, path in shards.items()})
    scans, stored = job.scans, stored_corrections(Bundle(checks), job.inspections)
    measure_batch(
        job.extractor,
        job.source,
        [as_inspected(sample, stored, job.modality) for sample in scans.samples],
        scans.stamps,
        files,
        earlier=_earlier_batches(*files),
        before_saving=lambda: refuse_changed(scans.files),
    )


def _earlier_batches(details: Path, shards: Mapping[str, Path]) -> Iterator[BatchFiles]:
    """Those that may hold these samples. Each file's name ends in BATCH-FINGERPRINT."""
    batch = details.stem.partition("-")[0]
    for other in sorted(details.parent.glob("b*.zip")):
        its_batch = other.stem.partition("-")[0]
        its_shards = {
            kind: path.with_name(path.name.replace(details.stem, other.stem))
            for kind, path in shards.items()
        }
        related = batch.startswith(its_batch) or its_batch.startswith(batch)
        if related and all(map(Path.exists, its_shards.values())):
            yield BatchFiles(other, its_shards)
