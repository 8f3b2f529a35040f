"""The jobs of one task: split → searches and analyses → evaluation → further sheets."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from retinaflow.framework.extractor import Extractor
from retinaflow.framework.finders import FOUND, FOUND_WIDTH
from retinaflow.framework.method import Method
from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, Permutations, Scoring, Search, TaskSize
from retinaflow.io.digests import Digests
from retinaflow.learn.candidates import MOST_MEMBERS
from retinaflow.pipeline.jobs.arguments import AnyStep, Apply, Evaluate, Provenance, Split, TaskStep
from retinaflow.pipeline.plan.job import Job
from retinaflow.pipeline.plan.scans import ScanJobs
from retinaflow.study.cohort import field_of_view, fields_of_view
from retinaflow.study.columns import column_values, held_out_parts
from retinaflow.study.fusing import samples_by_source
from retinaflow.study.sheet import Sheet
from retinaflow.study.tasks import Task, maybe_trained_on

SECONDS_OF_PERMUTING = 60  # a job takes as many permutations as fill this time
MOST_PERMUTATIONS_A_JOB = 20
REFITS = 3  # the evaluation takes about as long as this many fits of every candidate


class TaskJobs:
    """`studies` holds every study's scans, since a step may read the tables of any."""

    def __init__(
        self, study: str, task: Task, studies: Mapping[str, ScanJobs], digests: Digests
    ) -> None:
        self.task, self._studies, self._digests = task, studies, digests
        self._scans, self._method = studies[study], studies[study].method
        self._settings = settings = self._method.settings
        self._names = {"study": study, "task": task.name}
        self._procedure = procedure = self._method.procedure(task)
        self._extractors = {k: e for scans in studies.values() for k, e in scans.extractors.items()}
        rows = len(task.samples) * max(
            e.rows_per_sample for e in self._scans.all_extractors.values()
        )
        widths = {source: extractor.width for source, extractor in self._extractors.items()}
        # The sources whose features are what their own models find.
        self._finders = [name for name, each in self._method.sources.items() if each.own_task]
        widths |= {Source(name, FOUND): FOUND_WIDTH for name in self._finders}
        validation = settings.validation
        self._size = TaskSize(rows, len(task.classes), validation.folds, validation.repeats, widths)
        aims = task.settings.threshold.model_dump(exclude_none=True).items()
        threshold = next(iter(aims), Scoring().threshold)
        self._scoring = Scoring(
            task.settings.unit, threshold, settings.selection.top, task.settings.ordered
        )

        self.split = self._split()
        parts = (part for search in procedure.searches for part in search.parts(self._size))
        self._parts = sorted(parts, key=lambda search: search.name)
        self.searches = [self._search(part) for part in self._parts]
        self._searching = Cost(
            sum(job.cost.seconds for job in self.searches),
            2 * max((job.cost.memory_mb for job in self.searches), default=0),
        )
        by_name: dict[str, list[Job]] = {}
        for analysis in procedure.analyses:
            after = [job for name in analysis.after for job in by_name[name]]
            shares = analysis.in_parts(self._size)
            by_name[analysis.name] = [self._analysis(share, after) for share in shares]
        self.analyses = [*chain(*by_name.values()), *self._permutations()]
        self.evaluation = self._evaluation()
        self.adds_findings = procedure.evaluation.adds_findings
        self.applied = [self._apply(*entry) for entry in self._method.study.applied.items()]
        # Tasks that read the same recipes plan the same jobs, of which the plan keeps one.
        measuring = [job for each in self.applied for job in each.needs if job.rule != "evaluate"]
        self.jobs = [self.split, *self.searches, *self.analyses, self.evaluation]
        self.jobs += [*measuring, *self.applied]

    def add_tabulation(self) -> Job:
        """For a fusion, of what this task's model found."""
        names = self._names | {"recipe": FOUND}
        self.jobs.append(Job("tabulate", names, None, [self.split, self.evaluation]))
        return self.jobs[-1]

    def _shards(self, sources: Iterable[Source]) -> list[Job]:
        return [job for s in sorted(set(sources)) for job in self._studies[s.study].shards[s]]

    def _split(self) -> Job:
        task, validation, extractors = self.task, self._settings.validation, self._scans.extractors
        parts = held_out_parts(task.samples, validation)
        in_pixels = any(extractor.needs_same == "pixel" for extractor in extractors.values())
        one_scale = in_pixels and self._settings.mixed_scale == "refuse"
        own = self._method.own_task
        valued = self._method.study.samples if own and own.gives_values else []
        split = Split(
            task="/".join(self._names.values()),
            samples=[
                (s.id, s.patient, s.eye, task.class_of.get(s.id, ""), parts[s.id])
                for s in task.samples
            ],
            classes=list(task.classes),
            fields_mm={s.id: mm for s in task.samples if one_scale and (mm := field_of_view(s))},
            folds=validation.folds,
            repeats=validation.repeats,
            final_folds=self._procedure.final_folds,
            seed=self._method.study.seed,
            others=[(s.id, s.patient) for s in valued if s.id not in parts],
        )
        selecting = self._shards(source for source, e in extractors.items() if e.selects_rows)
        return Job("split", self._names, split, [self._scans.quality, *selecting])

    def _work(
        self, step: AnyStep, searches: Sequence[Search], scoring: Scoring
    ) -> tuple[TaskStep[AnyStep], list[Job]]:
        """A step's arguments and the jobs that it needs, if it reads those searches' results."""
        digests = [state.digest for state in self._digests.of(step.files).values()]
        shards = self._shards([*step.sources, *(s for each in searches for s in each.sources)])
        results = self.searches if searches else []
        return TaskStep(step, searches, scoring, digests), [self.split, *shards, *results]

    def _search(self, search: Search) -> Job:
        top = self._scoring.top or 0
        # A search keeps MOST_MEMBERS anyway, so a smaller `top` searches nothing again.
        work = self._work(search, (), Scoring(top=top if top > MOST_MEMBERS else None))
        return Job("search", self._names | {"search": search.name}, *work, search.cost(self._size))

    def _analysis(
        self, analysis: Analysis, after: Sequence[Job] = (), cost: Cost | None = None
    ) -> Job:
        given = (self._parts, self._scoring) if analysis.after_search else ((), Scoring())
        names = self._names | {"analysis": analysis.name}
        work, needs = self._work(analysis, *given)
        return Job("analyse", names, work, [*needs, *after], cost or analysis.cost(self._size))

    def _permutations(self) -> list[Job]:
        draws = range(self._settings.validation.permutations if self._parts else 0)
        seconds, memory_mb = self._searching
        step = min(MOST_PERMUTATIONS_A_JOB, int(SECONDS_OF_PERMUTING / max(seconds, 1)) or 1)
        evaluation, jobs = self._procedure.evaluation, []
        for first in draws[::step]:
            own = tuple(draws[first:][:step])
            analysis = Permutations(name=f"permutations-{first}", evaluation=evaluation, draws=own)
            jobs.append(self._analysis(analysis, cost=Cost(seconds * step, memory_mb)))
        return jobs

    def _recipes(self) -> dict[tuple[str, str], Extractor]:
        """Those that the final model may need, by study and name."""
        steps = (self._procedure.evaluation, *self._parts)
        read = {source for step in steps for source in step.sources}
        read |= {source for source, e in self._scans.all_extractors.items() if e.selects_rows}
        return {
            source[:2]: self._extractors[source]
            for source in sorted(read & self._extractors.keys())
        }

    def _evaluation(self) -> Job:
        task, settings, step = self.task, self._settings, self._procedure.evaluation
        work, needs = self._work(step, self._parts, self._scoring)
        evaluate = Evaluate(
            work,
            covariates={name: column_values(task.samples, name) for name in settings.covariates},
            acquisition={name: column_values(task.samples, name) for name in ("site", "device")},
            classes=task.classes,
            provenance=_provenance(self._method, task.name),
            extractors=[(study, extractor) for (study, _), extractor in self._recipes().items()],
        )
        own, searching = step.cost(self._size), self._searching
        seconds = own.seconds + REFITS * searching.seconds / self._size.fits
        cost = Cost(seconds, own.memory_mb + searching.memory_mb)
        needs += [self._scans.quality, *self.analyses]
        tabulations = self._shards(Source(name, FOUND) for name in self._finders)
        needs += [job for each in tabulations for job in each.needs if job.rule == "evaluate"]
        return Job("evaluate", self._names, evaluate, needs, cost)

    def _apply(self, name: str, sheet: Sheet) -> Job:
        samples, same_patients = sheet.samples, self._settings.apply[name].same_patients
        tasks = [self.task, *(self._studies[s].method.study.tasks[0] for s in self._finders)]
        trained = [sample for task in tasks for sample in task.samples]
        apply = Apply(
            seen=maybe_trained_on(samples, trained) if same_patients else [],
            description=[
                sheet.flags,
                [(s.patient, s.eye, s.label, field_of_view(s)) for s in samples],
            ],
            sheet=sheet,
        )
        names, needs = {"study": self._names["study"], "sheet": name}, [self.evaluation]
        for study, own in (samples_by_source(sheet) or {names["study"]: samples}).items():
            extractors = [each for (of, _), each in self._recipes().items() if of == study]
            needs += self._studies[study].of_new_samples(names, own, extractors)
        cost = Cost(5 + len(samples) / 100, self.evaluation.cost.memory_mb + self._scans.memory_mb)
        return Job("apply", self._names | {"sheet": name}, apply, needs, cost)


def _provenance(method: Method, task: str) -> Provenance:
    return Provenance(
        method=method.settings.method,
        layers=method.study.layers,
        fov_mm=method.settings.fov_mm,
        fields_mm=fields_of_view(method.task_named(task).samples),
        own_modality=vars(method).get("modality"),  # and not its class's
        sources={name: _provenance(source, task) for name, source in method.sources.items()},
    )
