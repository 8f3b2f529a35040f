"""The jobs of one study: sheet → shards → searches → selection → report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinaflow.methods.registry import get_method
from retinaflow.methods.work import Recipe, TaskFiles, Work
from retinaflow.pipeline.batches import stable_batches
from retinaflow.pipeline.fingerprint import (
    PACKAGE,
    code_digest,
    digest,
    file_stamps,
    imported,
    versions,
)
from retinaflow.pipeline.job import Job
from retinaflow.study.cohort import Study, field_of_view, for_measuring
from retinaflow.study.samples import Sample
from retinaflow.study.tasks import Task, cell, passes, unit_of

STAGES = "retinaflow.pipeline"
SECONDS_OF_PERMUTING = 60  # a job takes as many permutations as fill this time


class StudyPlan:
    """Each job is given only what it uses, so that it runs again only when that changes."""

    def __init__(self, study: Study) -> None:
        self.study, self.method = study, get_method(study.settings.method)
        self.jobs: list[Job] = []
        self.samples = {s.id: for_measuring(s, self.method.sheet) for s in study.samples}
        self.stamps = {name: self._stamp(sample) for name, sample in self.samples.items()}
        size = study.settings.batch_size or self.method.batch(study)
        self.batches = stable_batches(self.samples, size)
        self.recipes = {recipe.name: recipe for recipe in self.method.recipes(study)}

        self.quality = self._quality()
        self._add("clear", "", "", inputs=[self.quality], seconds=0)
        self.shards = {name: self._measure(recipe) for name, recipe in self.recipes.items()}
        self.analyses: dict[str, list[Job]] = {}
        self.evaluations = {task.name: self._task(task) for task in study.tasks}
        self.report = self._report()

    def _add(self, stage: str, name: str, function: str, **details: Any) -> Job:
        job = Job(stage, self.study.name, name, function and f"{STAGES}.{function}", **details)
        self.jobs.append(job)
        return job

    def _stamp(self, sample: Sample) -> str:
        """Of a sample's files and the cells that measuring reads, but not of its row numbers."""
        columns = self.method.sheet.files
        named = [
            Path(path)
            for scan in sample.scans
            for path in (scan.path, *(scan.values[key] for key in columns if key in scan.values))
        ]
        files = [*named, *(other for path in named for other in self.method.companions(path))]
        scans = [(scan.path, scan.layer, scan.values) for scan in sample.scans]
        return digest(sample.id, sample.eye, scans, file_stamps(files))

    def _quality(self) -> Job:
        previewer = self.method.previewer
        inspections = [
            self._add(
                "inspect",
                batch,
                "inspect:inspect_batch",
                arguments={"previewer": previewer},
                uses=(previewer,),
                described={"samples": [self.samples[name] for name in names]},
                description=[self.stamps[name] for name in names],
                seconds=self.method.preview_seconds
                * sum(len(self.samples[n].scans) for n in names),
                memory_mb=max(recipe.memory_mb for recipe in self.recipes.values()),
            )
            for batch, names in stable_batches(self.samples, self.method.batch(self.study)).items()
        ]
        scans = sum(len(sample.scans) for sample in self.samples.values())
        return self._add(
            "quality",
            "pictures",
            "inspect:check_quality",
            arguments={
                "inspections": [job.output for job in inspections],
                "previewer": previewer,
                "grey": self.method.grey,
            },
            described={"samples": list(self.samples.values())},
            inputs=inspections,
            seconds=1 + scans**2 / 1e7,
            memory_mb=scans // 20,
        )

    def _measure(self, recipe: Recipe) -> list[Job]:
        measurer, function = self.method.measurer, "measure:measure_batch"
        version = digest(recipe.settings, code_digest(f"{STAGES}.{function}", measurer))
        return [
            self._add(
                "measure",
                f"{recipe.name}.{batch}",
                function,
                arguments={
                    "measurer": measurer,
                    "settings": recipe.settings,
                    "stamps": {name: version + self.stamps[name] for name in names},
                },
                described={"samples": [self.samples[name] for name in names]},
                seconds=recipe.seconds * len(names),
                memory_mb=recipe.memory_mb,
            )
            for batch, names in self.batches.items()
        ]

    def _shard_paths(self, recipes: Iterable[str]) -> dict[str, list[str]]:
        return {name: [job.output for job in self.shards[name]] for name in sorted(recipes)}

    def _shard_jobs(self, recipes: Iterable[str]) -> list[Job]:
        return [job for name in sorted(recipes) for job in self.shards[name]]

    def _split(self, task: Task) -> Job:
        validation = self.study.settings.validation

        def test_part(sample: Sample) -> str:
            if validation.leave_out:
                return cell(sample, validation.leave_out)
            return "test" if validation.test and passes(sample, validation.test) else ""

        deciding = self.shards[self.method.rows_recipe] if self.method.rows_recipe else []
        return self._add(
            "split",
            task.name,
            "split:split_task",
            arguments={
                "where": f"{self.study.name}/{task.name}",
                "samples": [
                    (s.id, s.patient, s.eye, task.class_of.get(s.id, ""), test_part(s))
                    for s in task.samples
                ],
                "classes": list(task.classes),
                "quality": self.quality.output,
                "shards": [job.output for job in deciding],
                "options": {
                    "folds": validation.folds,
                    "repeats": validation.repeats,
                    "seed": self.study.seed,
                    "final_folds": self.method.final_folds,
                },
            },
            inputs=[self.quality, *deciding],
        )

    def _work(
        self,
        stage: str,
        name: str,
        function: str,
        work: Work,
        files: TaskFiles,
        inputs: list[Job],
        arguments: dict[str, Any],
        uses: tuple[str, ...],
    ) -> Job:
        """A job that sees a task as `TaskData`, with the shards that it and its searches read."""
        recipes = {*work.recipes, *(name for part, _ in files.searches for name in part.recipes)}
        files = replace(files, shards=self._shard_paths(recipes))
        return self._add(
            stage,
            name,
            function,
            arguments={"files": files, **arguments},
            inputs=[*inputs, *self._shard_jobs(recipes)],
            uses=uses,
            seconds=work.seconds,
            memory_mb=work.memory_mb,
        )

    def _task(self, task: Task) -> Job:
        method, settings, split = self.method, self.study.settings, self._split(task)
        bare = TaskFiles(self.study.seed, list(task.classes), split.output, {}, method.grid)
        parts = sorted(method.searches(self.study, task), key=lambda work: work.name)
        searches = [
            self._work(
                "search",
                f"{task.name}.{work.name}",
                "search:run_search",
                work,
                replace(bare, top=max(settings.selection.top or 0, 200)),
                [split],
                {"work": work},
                (method.grid,),
            )
            for work in parts
        ]
        aim = task.settings.threshold.model_dump(exclude_none=True)
        searched = replace(
            bare,
            searches=[(work, job.output) for work, job in zip(parts, searches, strict=True)],
            units=_unit_numbers(task),
            aim=next(iter(aim.items()), bare.aim),
            top=settings.selection.top,
        )
        evaluation = method.evaluation(self.study, task)
        evaluator = {"evaluator": method.evaluator, "settings": evaluation.settings}
        choosing = (method.grid, method.evaluator)
        memory = max((work.memory_mb for work in parts), default=0)

        analyses = [
            self._work(
                "analyse",
                f"{task.name}.{work.name}",
                "search:run_analysis",
                work,
                searched if work.after_search else bare,
                [split, *searches] if work.after_search else [split],
                {"work": work},
                (work.function, *choosing) if work.after_search else (work.function,),
            )
            for work in method.analyses(self.study, task)
        ]
        seconds = sum(work.seconds for work in parts)
        draws = range(settings.validation.permutations if parts else 0)
        step = max(1, min(20, int(SECONDS_OF_PERMUTING / max(seconds, 1))))
        analyses += [
            self._work(
                "analyse",
                f"{task.name}.permutations-{start}",
                "search:run_permutations",
                Work("", {}, (), seconds * step, 2 * memory),
                replace(searched, searches=[(work, "") for work in parts]),
                [split],
                evaluator | {"draws": list(draws[start : start + step])},
                choosing,
            )
            for start in draws[::step]
        ]
        self.analyses[task.name] = analyses
        evaluated = self._work(
            "evaluate",
            task.name,
            "evaluate:evaluate_task",
            replace(evaluation, memory_mb=evaluation.memory_mb + 2 * memory),
            replace(searched, analyses=[job.output for job in analyses]),
            [split, self.quality, *searches, *analyses],
            evaluator | self._context(task),
            choosing,
        )
        for name, samples in self.study.applied.items():
            self._apply(task, evaluated, name, samples)
        return evaluated

    def _context(self, task: Task) -> dict[str, Any]:
        def cells(columns: list[str]) -> dict[str, dict[str, str]]:
            return {name: {s.id: cell(s, name) for s in task.samples} for name in columns}

        settings = self.study.settings
        return {
            "quality": self.quality.output,
            "covariates": cells(settings.covariates),
            "acquisition": cells(["site", "device"]),
            "card": {
                "method": settings.method,
                "classes": task.classes,
                "unit": task.settings.unit,
                "layers": self.study.layers,
                "fov_mm": settings.fov_mm,
                "fields_mm": sorted({field_of_view(s) or 0 for s in task.samples} - {0}),
            },
            "recipes": {name: recipe.settings for name, recipe in self.recipes.items()},
            "rows_recipe": self.method.rows_recipe,
        }

    def _apply(self, task: Task, evaluated: Job, name: str, samples: list[Sample]) -> None:
        method = self.method
        seen = {s.patient for s in task.samples} & {s.patient for s in samples}
        self._add(
            "apply",
            f"{task.name}/applied/{name}",
            "apply:apply_model",
            arguments={
                "model": str(Path(evaluated.output).with_name("model.zip")),
                "seen": sorted(seen) if self.study.settings.apply[name].same_patients else [],
            },
            described={"samples": samples},
            description=[
                (self._stamp(for_measuring(s, method.sheet)), s.patient, s.label, field_of_view(s))
                for s in samples
            ],
            inputs=[evaluated],
            uses=(method.previewer, method.measurer, method.grid, method.evaluator),
            seconds=5 + len(samples) * sum(recipe.seconds for recipe in self.recipes.values()),
            memory_mb=evaluated.memory_mb + max(r.memory_mb for r in self.recipes.values()),
        )

    def _report(self) -> Job:
        study, shards = self.study, self._shard_paths(self.recipes)
        measured = self._shard_jobs(self.recipes)
        published = self._add(
            "publish",
            "",
            "publish:publish_study",
            arguments={"shards": shards, "quality": self.quality.output, "flags": study.flags},
            inputs=[self.quality, *measured],
            seconds=1 + len(measured) / 50,
        )
        applied = [job for job in self.jobs if job.stage == "apply"]
        return self._add(
            "report",
            "",
            "report:report_study",
            arguments={
                "quality": self.quality.output,
                "shards": shards,
                "analyses": {
                    task: [j.output for j in jobs] for task, jobs in self.analyses.items()
                },
                "libraries": versions(
                    imported(
                        *(ref for job in self.jobs for ref in (job.function, *job.uses)),
                        self.method.measurer,
                    )
                ),
            },
            described={"study": study},
            description=[
                study.settings,
                study.flags,
                [(task.name, task.dropped) for task in study.tasks],
                [(s.id, s.patient, s.label, s.values) for s in study.samples],
                templates_digest(),
            ],
            inputs=[published, *self.evaluations.values(), *applied],
            uses=(self.method.reporter, self.method.previewer),
            seconds=5 + 5 * len(study.tasks),
            memory_mb=500 + max(recipe.memory_mb for recipe in self.recipes.values()),
        )


def templates_digest() -> str:
    return digest([file.read_text("utf-8") for file in sorted(PACKAGE.glob("report/templates/*"))])


def _unit_numbers(task: Task) -> dict[str, int]:
    if task.settings.unit == "sample":
        return {}
    numbers: dict[tuple[str, ...], int] = {}
    return {
        sample.id: numbers.setdefault(unit_of(sample, task.settings.unit), len(numbers))
        for sample in task.samples
    }
