"""The job that measures one batch of samples by one recipe."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from retinaflow.framework.examining import put_right
from retinaflow.framework.measuring import BatchFiles, measure_batch
from retinaflow.io.bundle import Bundle
from retinaflow.io.digests import refuse_changed
from retinaflow.measure.exports.correction import Correction
from retinaflow.pipeline.jobs.arguments import Measure
from retinaflow.study.samples import Sample


def measure(job: Measure, checks: str, details: str, **shards: str) -> None:
    files = BatchFiles(Path(details), {kind: Path(path) for kind, path in shards.items()})
    scans = job.scans
    measure_batch(
        job.extractor,
        job.source,
        list(_corrected(job, Bundle(checks))),
        scans.stamps,
        files,
        earlier=_earlier_batches(*files),
        before_saving=lambda: refuse_changed(scans.files),
    )


def _corrected(job: Measure, checks: Bundle) -> Iterator[Sample]:
    """With their corrections. A sample that the inspection could not read is examined now."""
    stored = {k: v for name in job.inspections if name in checks for k, v in checks[name].items()}
    for sample in job.scans.samples:
        if sample.id not in stored:
            yield put_right(sample, job.modality)
            continue
        layers = {scan.layer for scan in sample.scans}
        own = (Correction.from_json(text) for layer, text in stored[sample.id] if layer in layers)
        scans = (replace(s, correction=c) for s, c in zip(sample.scans, own, strict=True))
        yield replace(sample, scans=tuple(scans))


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
