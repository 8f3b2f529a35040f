"""The samples of a project as they are reviewed: their order, their views, and saving."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from threading import Lock

from filelock import FileLock

from retinaflow.errors import InputError, Problem
from retinaflow.framework.extractor import Finding
from retinaflow.framework.measuring import mask_runs
from retinaflow.framework.method import Method
from retinaflow.framework.view import Picture, View
from retinaflow.framework.viewing import view_of
from retinaflow.measure.memo import Memo, remembering
from retinaflow.pipeline.folders import RESULTS
from retinaflow.pipeline.plan.project import Project, reviews_of
from retinaflow.report.aliases import make_aliases
from retinaflow.study.cohort import Study
from retinaflow.study.edits import Crop, Drawing, Entry, SavedEntry, StartingMask, Verdict
from retinaflow.study.reviews import Action, Review, Reviews
from retinaflow.study.samples import DOUBT, Flag, Sample

VIEWS_KEPT = 8  # the one shown, and those that the page fetches ahead or may go back to
FEW = 10
LABELS_SEEN = "labels-were-shown.txt"
# Flags that speak of the review itself, or that would give a label or an id away.
NOT_LISTED = ("rejected", "corrected", "similar_patient_id")


@dataclass
class Case:
    """One sample of one study."""

    method: Method
    sample: Sample  # as the sheet gives it
    store: Reviews
    review: Review
    name: str  # its id, or an alias where ids give the labels away
    flags: list[Finding]  # of the last run
    uncertainty: float  # likewise

    @property
    def doubt(self) -> int:
        return max((DOUBT[flag.severity] for flag in self.flags), default=0)


class Conflict(Exception):
    """Another page has changed the sample since this one last saw it."""


class Session:
    def __init__(self, project: Project) -> None:
        self.folder, self._digests = project.corrections, project.digests
        methods = [method for method in project.methods if method.modality.sheet.has_scans]
        cases = [case for method in methods for case in _cases(project, method)]
        # Not by id among equals, since neighbours in a sheet often share a diagnosis.
        cases.sort(key=lambda case: blake2b(case.sample.id.encode()).digest())
        self.cases = sorted(cases, key=lambda case: (-case.doubt, -case.uncertainty))
        with suppress(OSError):  # a project that is only looked at may be read-only
            project.digests.remember()
        self._locks = [Lock() for _ in self.cases]
        self._view = lru_cache(VIEWS_KEPT)(self._measure)
        # With these, a correction of one B-scan does not trace the others again.
        self._memo: Callable[[int], Memo] = lru_cache(VIEWS_KEPT)(lambda number: {})

    @property
    def blind(self) -> bool:
        return not (self.folder / LABELS_SEEN).exists()

    def review(self, number: int) -> Review:
        case = self.cases[number]
        case.review = case.store.current(case.review)
        return case.review

    def view(self, number: int) -> View:
        entries = (action.entry for action in self.review(number).actions)
        edits = tuple(entry for entry in entries if not isinstance(entry, Verdict))
        with self._locks[number]:  # so that a sample that is being fetched ahead is measured once
            return self._view(number, edits, self.blind)

    def _measure(self, number: int, edits: tuple[SavedEntry, ...], blind: bool) -> View:
        case = self.cases[number]
        if self._content_now(case) != case.review.content:
            what = "its scan has changed since the review began"
            raise InputError(Problem(case.name, what, "Start `retinaflow review` again"))
        actions = tuple(Action(entry=edit, blind=blind) for edit in edits)
        sample = case.review.model_copy(update={"actions": actions}).applied_to(case.sample)
        hides_last_run = blind and not case.method.corrects_last_run
        last_run = None if hides_last_run else RESULTS / case.method.study.name
        with remembering(self._memo(number)):
            return view_of(case.method, sample, last_run)

    def _content_now(self, case: Case) -> str:
        self._digests.forget()
        return case.store.contents([case.sample])[case.sample.id]

    def add(self, number: int, entry: Entry) -> None:
        """Saved before it is measured. An edit that leaves nothing to measure is undone."""
        entries: list[SavedEntry] = [entry]
        if not isinstance(entry, Verdict):
            _refuse_unknown(entry, view := self.view(number))
            entries[:0] = _starting_masks(entry, view)
        with self._saving():
            review = self.review(number)
            actions = (*review.actions, *(Action(entry=e, blind=self.blind) for e in entries))
            self._save(number, actions)
        if not isinstance(entry, Verdict):
            try:
                self.view(number)
            except InputError:
                self.undo(number, len(actions))
                raise

    def undo(self, number: int, known: int) -> None:
        """Drop the last action, if there are as many as the page knows of."""
        with self._saving():
            actions = self.review(number).actions
            if len(actions) != known:
                raise Conflict
            began_there = len(actions) > 1 and isinstance(actions[-2].entry, StartingMask)
            self._save(number, actions[: -2 if began_there else -1])

    def _save(self, number: int, actions: tuple[Action, ...]) -> None:
        case = self.cases[number]
        case.store.save(review := case.review.model_copy(update={"actions": actions}))
        case.review = review

    def _saving(self) -> FileLock:
        self.folder.mkdir(exist_ok=True)
        return FileLock(self.folder / ".lock")

    def reveal(self) -> list[dict[str, str]]:
        """Each case's id, label and predictions. Whatever is decided from now on is not blind."""
        self.folder.mkdir(exist_ok=True)
        (self.folder / LABELS_SEEN).write_text("Later decisions in this folder are not blind.\n")
        predicted: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for study in {case.method.study.name: case.method.study for case in self.cases}.values():
            for task in study.tasks:
                for row in _rows(RESULTS / study.name / task.name / "predictions.csv"):
                    if "predicted" in row and "region" not in row:
                        predicted[study.name, row["sample"]].setdefault(task.name, row["predicted"])
        return [
            {
                "name": case.sample.id,
                "label": case.sample.label,
                "predicted": ", ".join(
                    map(": ".join, predicted[case.method.study.name, case.sample.id].items())
                ),
            }
            for case in self.cases
        ]


def _cases(project: Project, method: Method) -> list[Case]:
    study = method.study
    store = reviews_of(study.name, method.modality, project.corrections, project.digests)
    contents, (reviews, outdated) = store.contents(study.samples), store.match(study.samples)
    flags, uncertainties = _last_flags(study, outdated), method.uncertainties(RESULTS / study.name)
    ids = {sample.id for sample in study.samples}
    names = make_aliases({"sample": ids})["sample"] if _ids_tell_labels(study.samples) else {}
    return [
        Case(
            method,
            sample,
            store,
            reviews.get(sample.id) or Review(sample=sample.id, content=contents[sample.id]),
            names.get(sample.id, sample.id),
            flags[sample.id],
            uncertainties.get(sample.id, -1),
        )
        for sample in study.samples
    ]


def _last_flags(study: Study, outdated: list[Flag]) -> dict[str, list[Finding]]:
    """By sample. A warning that most samples share singles out none, and counts as a note."""
    rows = _rows(RESULTS / study.name / "qc.csv")
    flags = [*(Flag._make(map(row.get, Flag._fields)) for row in rows), *study.flags, *outdated]
    shared = Counter(check for _, check in {flag[:2] for flag in flags})
    by_sample = defaultdict(list)
    for sample, check, severity, message in dict.fromkeys(flags):
        is_usual = severity == "warning" and shared[check] > max(len(study.samples) / 2, FEW)
        if check not in NOT_LISTED:
            by_sample[sample].append(Finding(check, "note" if is_usual else severity, message))
    return by_sample


def _ids_tell_labels(samples: list[Sample]) -> bool:
    """As in DME_617. A label of one character would be found in many an innocent id."""
    return any(len(s.label) > 1 and s.label.casefold() in s.id.casefold() for s in samples)


def _rows(table: Path) -> list[dict[str, str]]:
    """Of a result of the last run, if there was one."""
    if not table.exists():
        return []
    from retinaflow.io.tables import read_csv

    return read_csv(table).astype(str).to_dict("records")


def _starting_masks(entry: Drawing | Crop, view: View) -> list[StartingMask]:
    """A correction must outlast the outline that it corrects, so the first keeps a copy of that."""
    picture = next(each for each in view.pictures if each.name == entry.picture)
    if isinstance(entry, Crop) or entry.name not in picture.predicted:
        return []
    runs = mask_runs({("", ""): picture.masks[entry.name]})[["x", "top", "bottom"]]
    return [StartingMask(picture=picture.name, name=entry.name, runs=runs.to_numpy().tolist())]


def _refuse_unknown(entry: Drawing | Crop, view: View) -> None:
    def allows(picture: Picture) -> bool:
        if isinstance(entry, Crop):
            return picture.can_crop
        return entry.name in getattr(picture.tools, entry.kind.replace("erase", "paint"))

    if not any(allows(picture) for picture in view.pictures if picture.name == entry.picture):
        raise InputError(Problem(entry.kind, "cannot be used on this picture", "Reload the page"))
