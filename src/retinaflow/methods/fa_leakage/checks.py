"""Faults of a sheet of angiograms that show before any picture is read."""

from collections.abc import Iterator

from retinaflow.errors import Problem, suggest
from retinaflow.study.samples import Sample
from retinaflow.study.sheet_cells import person_keys

MAX_FRAMES = 200
LATEST_S = 7200


def baselines(sample: Sample) -> list[str]:
    """The earlier visits that a sample's rows name: none or one, if the sheet is sound."""
    return sorted({scan.values["baseline"] for scan in sample.scans if "baseline" in scan.values})


def sequence_problems(sample: Sample) -> Iterator[Problem]:
    origin = sample.scans[0].origin
    if len(sample.scans) > MAX_FRAMES:
        what = f"sample {sample.id} has {len(sample.scans)} frames"
        yield Problem(origin, what, f"Keep {MAX_FRAMES} at most")
    for scan in sample.scans:
        if not 0 <= float(scan.values.get("time_s", 0)) <= LATEST_S:
            what = f"time_s is {scan.values['time_s']}, not between 0 and {LATEST_S}"
            yield Problem(scan.origin, what, "Give the time since the injection")
    traced = [scan for scan in sample.scans if "mask" in scan.values]
    if len(traced) > 1:
        what = f"sample {sample.id} has a mask on {len(traced)} rows"
        yield Problem(traced[1].origin, what, "Keep it on the row of the frame it was drawn on")
    if len(named := baselines(sample)) > 1:
        yield Problem(
            origin, f"sample {sample.id} has the baselines {', '.join(named)}", "Keep one"
        )


def _fellows(first: Sample, second: Sample) -> bool:
    return {first.eye, second.eye} == {"OD", "OS"}


def follow_up_problems(samples: list[Sample]) -> Iterator[Problem]:
    by_id = {sample.id: sample for sample in samples}
    person = person_keys(sample.patient for sample in samples)
    for sample in samples:
        for name in baselines(sample):
            origin, earlier = sample.scans[0].origin, by_id.get(name)
            if earlier is None:
                yield Problem(origin, f"the baseline '{name}' is no sample", suggest(name, by_id))
            elif earlier is sample:
                yield Problem(origin, f"sample {name} is its own baseline", "Empty the cell")
            elif person[earlier.patient] != person[sample.patient] or _fellows(earlier, sample):
                what = f"the baseline '{name}' is of another patient or eye than {sample.id}"
                yield Problem(origin, what, "Name an earlier visit of the same eye")
