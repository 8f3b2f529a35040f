"""The jobs that check and measure a study's scans, on which its tasks and its report stand."""

from collections.abc import Mapping, Sequence

from retinaflow.framework.extractor import Extractor
from retinaflow.framework.finders import FOUND
from retinaflow.framework.method import Method
from retinaflow.framework.modality import Modality
from retinaflow.framework.spec import Cost, Source
from retinaflow.io.digests import Digests
from retinaflow.io.paths import safe_name
from retinaflow.pipeline.fingerprint import digest, digest_with_code
from retinaflow.pipeline.jobs.arguments import Inspect, Measure, MeasureNew, Recipes, Scans, Unite
from retinaflow.pipeline.plan.batches import job_seconds, stable_batches
from retinaflow.pipeline.plan.job import Job
from retinaflow.study.cohort import for_measuring
from retinaflow.study.fusing import links_of
from retinaflow.study.samples import Sample

MOST_INSPECTED = 128  # samples in a job, since all else waits for the inspection
BYTES_A_FEATURE = 24  # while a batch's table is gathered and written


class Stamper:
    """Knows samples by the content of their files, and not by paths, times or row numbers."""

    def __init__(self, modality: Modality, samples: Sequence[Sample], digests: Digests) -> None:
        self.samples = {sample.id: for_measuring(sample, modality.sheet) for sample in samples}
        scans = [scan for sample in self.samples.values() for scan in sample.scans]
        self._files = {id(scan): modality.files(scan) for scan in scans}
        self._states = digests.of(path for own in self._files.values() for path in own.values())
        self._stamps = {}
        for scan in scans:
            contents = {
                key: self._states[path].digest for key, path in self._files[id(scan)].items()
            }
            self._stamps[id(scan)] = digest(scan.layer, scan.values | contents)

    def scans(self, ids: Sequence[str], layer: str = "", version: str = "") -> Scans:
        """The samples, or one layer of each. `version` is whatever else their stamps must cover."""
        samples = [self.samples[name].of_layer(layer) for name in ids]
        stamps = {
            s.id: digest(
                version, s.id, s.eye, s.drawings, [self._stamps[id(scan)] for scan in s.scans]
            )
            for s in samples
        }
        paths = (
            path for s in samples for scan in s.scans for path in self._files[id(scan)].values()
        )
        return Scans(stamps, samples, {path: self._states[path] for path in paths})


class ScanJobs:
    """Each job is given only what it uses, so that it runs again only when that changes."""

    def __init__(self, method: Method, digests: Digests) -> None:
        self.method, study, modality = method, method.study, method.modality
        self._names, self._digests = {"study": study.name}, digests
        self._stamper = Stamper(modality, study.samples, digests)
        self.scans = self._stamper.scans(list(self._stamper.samples))
        self.extractors = {
            source: extractor
            for extractor in method.extractors()
            for source in method.tables(extractor)
        }
        sizes = self._batch_sizes(self._stamper, [[e] for e in self.extractors.values()])
        self._batches = {
            source: stable_batches(self._stamper.samples, size)
            for source, size in zip(self.extractors, sizes, strict=True)
        }
        self.memory_mb = max(
            measuring_cost(extractor, [self._stamper.samples[name] for name in ids]).memory_mb
            for source, extractor in self.extractors.items()
            for ids in self._batches[source].values()
        )
        finest = stable_batches(self._stamper.samples, min(*sizes, MOST_INSPECTED))
        self._inspections = {batch: self._inspect(batch, ids) for batch, ids in finest.items()}
        inspections = list(self._inspections.values())
        count = sum(len(sample.scans) for sample in study.samples)
        cost = Cost(1 + count**2 / 1e7, count / 20)
        self.quality = Job("quality", self._names, Inspect(modality, self.scans), inspections, cost)
        self.shards = {source: self._measure(source) for source in self.extractors}
        self.measuring = [job for jobs in self.shards.values() for job in jobs]
        self.jobs = [*inspections, self.quality, *self.measuring]

    @property
    def all_extractors(self) -> Mapping[Source, Extractor]:
        """With those of a fusion's sources."""
        return self.extractors

    def of_new_samples(
        self, names: dict[str, str], samples: Sequence[Sample], extractors: Sequence[Extractor]
    ) -> list[Job]:
        """The jobs that measure the samples of a sheet under `apply` as this study's are."""
        study, modality, jobs = self.method.study, self.method.modality, []
        stamper = Stamper(modality, samples, self._digests)
        recipes = Recipes(study.name, modality, study.layers, extractors)
        [size] = self._batch_sizes(stamper, [extractors])
        for batch, ids in stable_batches(stamper.samples, size).items():
            scans = stamper.scans(ids)
            seconds = sum(measuring_cost(each, scans.samples).seconds for each in extractors)
            own = names | {"source": study.name, "batch": batch}
            cost = Cost(seconds, self.memory_mb)
            jobs.append(Job("measure_new", own, MeasureNew(recipes, scans), (), cost))
        return jobs

    def _batch_sizes(self, stamper: Stamper, kinds: Sequence[Sequence[Extractor]]) -> list[int]:
        """For each kind of job, given as the extractors that it runs."""
        if given := self.method.settings.batch_size:
            return [given] * len(kinds)
        samples = list(stamper.samples.values())
        totals = [sum(measuring_cost(each, samples).seconds for each in kind) for kind in kinds]
        seconds, most = job_seconds(sum(totals)), self.method.modality.batch_size(samples)
        fitting = (seconds * len(samples) / total if total else most for total in totals)
        return [max(1, int(min(most, count))) for count in fitting]

    def _inspect(self, batch: str, ids: Sequence[str]) -> Job:
        modality, scans = self.method.modality, self._stamper.scans(ids)
        seconds = modality.reading_seconds * sum(len(sample.scans) for sample in scans.samples)
        names = self._names | {"batch": batch}
        return Job("inspect", names, Inspect(modality, scans), cost=Cost(seconds, self.memory_mb))

    def _measure(self, source: Source) -> list[Job]:
        extractor, modality, jobs = self.extractors[source], self.method.modality, []
        version = digest_with_code([extractor, modality], "retinaflow.pipeline.jobs.measure")[0]
        rule, names = "measure", self._names | {"recipe": source.recipe}
        if source.layer:
            rule, names = "measure_layer", names | {"layer": safe_name(source.layer)}
        elif extractor.gives_boundaries:
            rule = "segment"
        for batch, ids in self._batches[source].items():
            scans = self._stamper.scans(ids, source.layer, version)
            cost = measuring_cost(extractor, scans.samples)
            # These are not among its needs, or one changed layer would measure all again.
            inspections = [
                f"{part}-{job.fingerprint}"
                for part, job in self._inspections.items()
                if part.startswith(batch)
            ]
            work = Measure(extractor, source, scans, modality, inspections)
            jobs.append(Job(rule, names | {"batch": batch}, work, cost=cost, after=[self.quality]))
        return jobs


class FusedScanJobs(ScanJobs):
    """A fusion measures nothing. Its one job unites its sources' checks."""

    def __init__(self, method: Method, studies: Mapping[str, ScanJobs]) -> None:
        self.method, study = method, method.study
        self._sources = {name: studies[name] for name in sorted(method.sources)}
        self.extractors, self.shards, self.measuring = {}, {}, []
        sources = self._sources.values()
        self.scans = _joined(study.samples, {name: s.scans for name, s in self._sources.items()})
        self.memory_mb = max(source.memory_mb for source in sources)
        needs = [source.quality for source in sources]
        needs += [
            job
            for name in self._sources
            for job in studies[name].shards.get(Source(name, FOUND), ())
        ]
        for source, extractor in self.all_extractors.items():
            needs += studies[source.study].shards[source] if extractor.selects_rows else []
        unite = Unite(links_of(study.samples, self._sources))
        self.quality = Job("unite", {"study": study.name}, unite, needs)
        self.jobs = [self.quality]

    @property
    def all_extractors(self) -> Mapping[Source, Extractor]:
        return {k: e for source in self._sources.values() for k, e in source.extractors.items()}


def _joined(samples: list[Sample], parts: Mapping[str, Scans]) -> Scans:
    links = links_of(samples, parts)
    stamps = {
        sample.id: digest([part.stamps[links[name][sample.id]] for name, part in parts.items()])
        for sample in samples
    }
    files = {path: state for part in parts.values() for path, state in part.files.items()}
    return Scans(stamps, samples, files)


def measuring_cost(extractor: Extractor, samples: Sequence[Sample]) -> Cost:
    costs = [extractor.cost(sample) for sample in samples]
    table_mb = len(samples) * extractor.rows_per_sample * extractor.width * BYTES_A_FEATURE / 2**20
    return Cost(sum(cost.seconds for cost in costs), max(c.memory_mb for c in costs) + table_mb)
