"""The jobs that check and measure a study's scans, on which its tasks and its report stand."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from retinaflow.methods.registry import get_method
from retinaflow.methods.work import Recipe
from retinaflow.pipeline.batches import stable_batches
from retinaflow.pipeline.fingerprint import code_digest, digest, file_stamps
from retinaflow.pipeline.job import Job
from retinaflow.study.cohort import Study, for_measuring
from retinaflow.study.samples import Sample

STAGES = "retinaflow.pipeline"


class ScanPlan:
    """Each job is given only what it uses, so that it runs again only when that changes."""

    def __init__(self, study: Study) -> None:
        self.study, self.method = study, get_method(study.settings.method)
        self.jobs: list[Job] = []
        self.samples = {s.id: for_measuring(s, self.method.sheet) for s in study.samples}
        self.stamps = {name: self.stamp(sample) for name, sample in self.samples.items()}
        size = study.settings.batch_size or self.method.batch(study)
        self.batches = stable_batches(self.samples, size)
        self.recipes = {recipe.name: recipe for recipe in self.method.recipes(study)}
        self.memory_mb = max(recipe.memory_mb for recipe in self.recipes.values())

        self.quality = self._quality()
        self.add("clear", "", "", inputs=[self.quality], seconds=0)
        self.shards = {name: self._measure(recipe) for name, recipe in self.recipes.items()}

    def add(self, stage: str, name: str, function: str, **details: Any) -> Job:
        job = Job(stage, self.study.name, name, function and f"{STAGES}.{function}", **details)
        self.jobs.append(job)
        return job

    def stamp(self, sample: Sample) -> str:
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
            self.add(
                "inspect",
                batch,
                "inspect:inspect_batch",
                arguments={"previewer": previewer},
                uses=(previewer,),
                described={"samples": [self.samples[name] for name in names]},
                description=[self.stamps[name] for name in names],
                seconds=self.method.preview_seconds
                * sum(len(self.samples[n].scans) for n in names),
                memory_mb=self.memory_mb,
            )
            for batch, names in stable_batches(self.samples, self.method.batch(self.study)).items()
        ]
        scans = sum(len(sample.scans) for sample in self.samples.values())
        return self.add(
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
            self.add(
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

    def shard_paths(self, recipes: Iterable[str]) -> dict[str, list[str]]:
        return {name: [job.output for job in self.shards[name]] for name in sorted(recipes)}

    def shard_jobs(self, recipes: Iterable[str]) -> list[Job]:
        return [job for name in sorted(recipes) for job in self.shards[name]]
