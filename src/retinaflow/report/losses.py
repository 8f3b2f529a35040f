"""The samples that a task should have had and did not get, by class and cause."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from retinaflow.biomarkers.results import COPY, DISPUTED_COPY, LATER_VISIT, NO_COVARIATE, NO_VALUES
from retinaflow.study.tasks import Loss, Task

CAUSES = {
    "no_file": "no file found",
    "missing_layer": "a layer is missing",
    "excluded": "excluded in the config",
    "rejected": "rejected in review",
    "blank": "blank picture",
    "wrong_kind": "another kind of picture",
    "false_colour": "unknown colour scale",
    "overlay": "hidden by overlays",
    NO_VALUES: "nothing could be measured",
    COPY: "a copy of another sample",
    DISPUTED_COPY: "the same picture with two labels",
    LATER_VISIT: "a later visit",
    NO_COVARIATE: "a covariate is missing",
}
UNFLAGGED = "nothing to score"
Step = dict[str, str | int]  # a row of the flow table


def cause_text(check: str) -> str:
    return CAUSES.get(check, check.replace("_", " "))


def exclusions(flags: pd.DataFrame) -> dict[str, str]:
    """The check that excluded each sample, from rows of qc.csv. Of several, the first counts."""
    excluded = flags[flags["severity"] == "excluded"].drop_duplicates("sample")
    return dict(zip(excluded["sample"], excluded["check"], strict=True))


def task_losses(task: Task, used: Collection[str], causes: Mapping[str, str]) -> dict[str, Loss]:
    """By sample: what was lost before measuring, and what was measured but is not among `used`."""
    later = (sample.id for sample in task.samples if sample.id not in used)
    return task.lost | {
        sample: Loss(task.class_of.get(sample, ""), causes.get(sample, UNFLAGGED))
        for sample in later
    }


def causes_text(checks: Iterable[str]) -> str:
    """Counts by cause, the commonest first: "no file found: 7, blank picture: 1"."""
    counts = Counter(sorted(map(cause_text, checks)))
    return ", ".join(f"{cause}: {count:,}" for cause, count in counts.most_common())


def losses_text(task: Task, losses: Mapping[str, Loss]) -> str:
    """One sentence that gives every class, so that an uneven loss shows. Empty without losses."""
    if not losses:
        return ""
    wanted = Counter(task.class_of.get(sample.id, "") for sample in task.samples)
    wanted.update(loss.class_name for loss in task.lost.values())
    parts = []
    for name in (name for name in [*task.classes, ""] if name in wanted):
        causes = [loss.cause for loss in losses.values() if loss.class_name == name]
        samples = f"{wanted[name]:,} {name} samples" if name else f"{wanted[name]:,} samples"
        parts.append(
            f"{len(causes):,} of {samples} ({causes_text(causes)})"
            if causes
            else f"none of {samples}"
        )
    return f"Left out: {'; '.join(parts)}."


def flow_table(
    task: Task, losses: Mapping[str, Loss], reasons: Mapping[str, str], listed: int
) -> pd.DataFrame:
    """From the `listed` samples of a sheet to those of a task: step, samples, and each class's.

    `reasons` words why samples of the sheet were never measured, whichever task they were for.
    """
    others = Counter(reason for sample, reason in sorted(reasons.items()) if sample not in losses)
    steps: list[Step] = [{"step": "In the sheet", "samples": listed}]
    steps += [{"step": f"Left out: {why}", "samples": -n} for why, n in task.dropped.items()]
    steps += [
        {"step": f"Left out: {why} (not for this task)", "samples": -n}
        for why, n in sorted(others.items())
    ]
    classes = list(task.classes) if task.class_of else []

    def step(title: str, names: list[str], sign: int) -> Step:
        by_class = {f"of class {name}": sign * names.count(name) for name in classes}
        return {"step": title, "samples": sign * len(names), **by_class}

    by_reason: dict[str, list[str]] = {}
    for sample, loss in losses.items():
        why = reasons.get(sample) or cause_text(loss.cause)
        by_reason.setdefault(why, []).append(loss.class_name)
    steps += [step(f"Left out: {why}", names, -1) for why, names in sorted(by_reason.items())]
    kept = [task.class_of.get(s.id, "") for s in task.samples if s.id not in losses]
    return pd.DataFrame([*steps, step("In this task", kept, 1)]).convert_dtypes()
