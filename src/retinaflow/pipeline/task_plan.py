"""The jobs of one task: split → searches and analyses → evaluation → further sheets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from retinaflow.methods.work import Analysis, TaskFiles, Work
from retinaflow.pipeline.job import Job
from retinaflow.pipeline.scan_plan import ScanPlan
from retinaflow.study.cohort import field_of_view, fields_of_view, for_measuring
from retinaflow.study.columns import column_values, held_out_parts
from retinaflow.study.sheet import Sheet
from retinaflow.study.tasks import Task, maybe_trained_on, unit_of

SHORTLIST = 200  # a search keeps this many anyway, so a smaller `top` searches nothing again
SECONDS_OF_PERMUTING = 60  # a job takes as many permutations as fill this time


class TaskPlan:
    def __init__(self, scans: ScanPlan, task: Task) -> None:
        self.scans, self.task = scans, task
        self.study, self.method = study, method = scans.study, scans.method
        self.parts = sorted(method.searches(study, task), key=lambda work: work.name)
        self.evaluating = method.evaluation(study, task)
        self.evaluator = {"evaluator": method.evaluator, "settings": self.evaluating.settings}
        self.search_mb = max((work.memory_mb for work in self.parts), default=0)

        self.split = self._split()
        self.unsearched = TaskFiles(
            study.seed, list(task.classes), self.split.output, {}, method.grid
        )
        self.searches = [self._search(work) for work in self.parts]
        aim = task.settings.threshold.model_dump(exclude_none=True)
        self.searched = replace(
            self.unsearched,
            searches=[(w, job.output) for w, job in zip(self.parts, self.searches, strict=True)],
            units=_unit_numbers(task),
            aim=next(iter(aim.items()), self.unsearched.aim),
            top=study.settings.selection.top,
        )
        self.analyses = [*map(self._analysis, method.analyses(study, task)), *self._permutations()]
        self.evaluation = self._evaluation()
        self.applied = [self._apply(name, sheet) for name, sheet in study.applied.items()]

    def _split(self) -> Job:
        task, settings, scans = self.task, self.study.settings, self.scans
        validation = settings.validation
        parts = held_out_parts(task.samples, validation)
        deciding = scans.shard_jobs(filter(None, [self.method.rows_recipe]))
        one_scale = self.method.works_in_pixels and settings.mixed_scale == "refuse"
        arguments = {
            "where": f"{self.study.name}/{task.name}",
            "samples": [
                (s.id, s.patient, s.eye, task.class_of.get(s.id, ""), parts[s.id])
                for s in task.samples
            ],
            "classes": list(task.classes),
            "quality": scans.quality.output,
            "shards": [job.output for job in deciding],
            "fields_mm": {s.id: mm for s in task.samples if one_scale and (mm := field_of_view(s))},
            "options": {
                "folds": validation.folds,
                "repeats": validation.repeats,
                "seed": self.study.seed,
                "final_folds": self.method.final_folds,
            },
        }
        inputs = [scans.quality, *deciding]
        return scans.add("split", task.name, "split:split_task", arguments=arguments, inputs=inputs)

    def _add(
        self,
        stage: str,
        function: str,
        work: Work,
        files: TaskFiles,
        arguments: dict[str, Any],
        inputs: list[Job],
        uses: tuple[str, ...],
    ) -> Job:
        """A job that sees the task as `TaskData`, with the shards that it and its searches read."""
        recipes = {*work.recipes, *(name for part, _ in files.searches for name in part.recipes)}
        return self.scans.add(
            stage,
            ".".join(filter(None, [self.task.name, work.name])),
            function,
            arguments={
                "files": replace(files, shards=self.scans.shard_paths(recipes)),
                **arguments,
            },
            inputs=[self.split, *inputs, *self.scans.shard_jobs(recipes)],
            uses=uses,
            seconds=work.seconds,
            memory_mb=work.memory_mb,
        )

    def _search(self, work: Work) -> Job:
        files = replace(self.unsearched, top=max(self.study.settings.selection.top or 0, SHORTLIST))
        return self._add(
            "search", "search:run_search", work, files, {"work": work}, [], (self.method.grid,)
        )

    def _analysis(self, work: Analysis) -> Job:
        files = self.searched if work.after_search else self.unsearched
        inputs = self.searches if work.after_search else []
        uses = (work.function, self.method.evaluator) if work.after_search else (work.function,)
        return self._add(
            "analyse", "search:run_analysis", work, files, {"work": work}, inputs, uses
        )

    def _permutations(self) -> list[Job]:
        seconds = sum(work.seconds for work in self.parts)
        draws = range(self.study.settings.validation.permutations if self.parts else 0)
        step = max(1, min(20, int(SECONDS_OF_PERMUTING / max(seconds, 1))))
        return [
            self._add(
                "analyse",
                "search:run_permutations",
                Work(f"permutations-{start}", {}, (), seconds * step, 2 * self.search_mb),
                replace(self.searched, searches=[(work, "") for work in self.parts]),
                self.evaluator | {"draws": list(draws[start : start + step])},
                [],
                (self.method.grid, self.method.evaluator),
            )
            for start in draws[::step]
        ]

    def _evaluation(self) -> Job:
        task, settings, scans = self.task, self.study.settings, self.scans

        def cells(columns: list[str]) -> dict[str, dict[str, str]]:
            return {name: column_values(task.samples, name) for name in columns}

        arguments = self.evaluator | {
            "quality": scans.quality.output,
            "covariates": cells(settings.covariates),
            "acquisition": cells(["site", "device"]),
            "card": {
                "method": settings.method,
                "classes": task.classes,
                "unit": task.settings.unit,
                "layers": self.study.layers,
                "fov_mm": settings.fov_mm,
                "fields_mm": fields_of_view(task.samples),
            },
            "recipes": {name: recipe.settings for name, recipe in scans.recipes.items()},
            "rows_recipe": self.method.rows_recipe,
        }
        memory_mb = self.evaluating.memory_mb + 2 * self.search_mb
        return self._add(
            "evaluate",
            "evaluate:evaluate_task",
            replace(self.evaluating, name="", memory_mb=memory_mb),
            replace(self.searched, analyses=[job.output for job in self.analyses]),
            arguments,
            [scans.quality, *self.searches, *self.analyses],
            (self.method.grid, self.method.evaluator),
        )

    def _apply(self, name: str, sheet: Sheet) -> Job:
        method, scans, samples = self.method, self.scans, sheet.samples
        stamps = [scans.stamp(for_measuring(sample, method.sheet)) for sample in samples]
        seen = maybe_trained_on(samples, self.task.samples)
        return scans.add(
            "apply",
            f"{self.task.name}/applied/{name}",
            "apply:apply_model",
            arguments={
                "model": str(Path(self.evaluation.output).with_name("model.zip")),
                "seen": seen if self.study.settings.apply[name].same_patients else [],
            },
            described={"sheet": sheet},
            description=[
                stamps,
                sheet.flags,
                [(s.patient, s.eye, s.label, field_of_view(s)) for s in samples],
            ],
            inputs=[self.evaluation],
            uses=(method.previewer, method.measurer, method.grid, method.evaluator),
            seconds=5 + len(samples) * sum(recipe.seconds for recipe in scans.recipes.values()),
            memory_mb=self.evaluation.memory_mb + scans.memory_mb,
        )


def _unit_numbers(task: Task) -> dict[str, int]:
    if task.settings.unit == "sample":
        return {}
    numbers: dict[tuple[str, ...], int] = {}
    return {
        sample.id: numbers.setdefault(unit_of(sample, task.settings.unit), len(numbers))
        for sample in task.samples
    }
