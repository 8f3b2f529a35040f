"""The extractors, candidates and protocols of an octa_rings study."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.errors import Problem, suggest
from retinaflow.framework.axial_length import LENGTH_COLUMNS, length_problems
from retinaflow.framework.choices import chosen_classifiers
from retinaflow.framework.extractor import Extractor
from retinaflow.framework.method import Method
from retinaflow.framework.modality import Modality
from retinaflow.framework.searches import ClassifierSearch, FeatureSet
from retinaflow.framework.steps import Procedure
from retinaflow.methods.octa_rings.columns import ring_columns
from retinaflow.methods.octa_rings.extractors import OUTER_SECTORS_MM, NetworkInput, RingFeatures
from retinaflow.methods.octa_rings.settings import MOST_RINGS, PAPER_CLASSIFIERS, Settings
from retinaflow.methods.octa_rings.steps import (
    CnnBaseline,
    RingEvaluation,
    RingExplanations,
    SplitAndVote,
)
from retinaflow.study.cohort import field_of_view, fields_of_view
from retinaflow.study.samples import Sample, SheetRules
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.framework.view import Picture, View
    from retinaflow.report.results import Reporter


class OctaRings(Method[Settings]):
    title = "OCTA rings"
    paper = (
        "Interpretable Machine Learning-Based Concentric Regional Analysis of OCTA Images for "
        "Enhanced Diabetic Retinopathy Detection"
    )
    settings_type = Settings
    modality = Modality(
        kind="octa",
        sheet=SheetRules(
            slot="layer", numbers=("fov_mm", "fovea_x", "fovea_y", *LENGTH_COLUMNS), texts=("eye",)
        ),
    )

    def rings(self) -> RingFeatures:
        rings, fields = self.settings.rings, fields_of_view(self.study.samples)
        scans = (scan for sample in self.study.samples for scan in sample.scans)
        return RingFeatures(
            layouts=rings.layouts(min(fields, default=0)),
            unit="mm" if rings.width_mm else "width",
            to_scale=bool(fields or rings.width_mm),
            centre=self.settings.centre,
            slabs=self.settings.slabs,
            outer_sectors=max(fields, default=0) >= OUTER_SECTORS_MM,
            expects_length=any("axial_length_mm" in scan.values for scan in scans),
        )

    def extractors(self) -> list[Extractor]:
        sizes = sorted({entry.size for entry in self.settings.cnn or ()})
        return [self.rings(), *(NetworkInput(size=size) for size in sizes)]

    def procedure(self, task: Task) -> Procedure:
        settings, features = self.settings, sorted(set(self.settings.features))
        baselines = [
            CnnBaseline(
                name=f"cnn-{entry.network}",
                cnn=entry,
                pixels=self.tables(NetworkInput(size=entry.size))[0],
                parts=settings.published.parts,
                unit=task.settings.unit,
            )
            for entry in settings.cnn or ()
        ]
        analyses = [
            SplitAndVote(search=self._search("paper"), protocol=settings.published),
            RingExplanations(search=self._search(*features), lime=settings.lime),
            *baselines,
        ]
        return Procedure([self._search(name) for name in features], analyses, RingEvaluation())

    def _search(self, *features: str) -> ClassifierSearch:
        """Every classifier on every ring. A ring's candidates compete for its one vote."""
        rings, settings = self.rings(), self.settings
        sets = [
            FeatureSet(
                name=f"{width} ring {ring} {kind}",
                sources=self.tables(rings),
                columns=tuple(ring_columns(sorted(self.study.layers), width, ring, kind)),
                tags={
                    "vote_group": f"{width} ring {ring}",
                    "width": width,
                    "ring": ring,
                    "features": kind,
                },
            )
            for kind in features
            for width, edges in rings.layouts.items()
            for ring in range(1, len(edges))
        ]
        trials = settings.trials if settings.tuning == "bayes" else None
        classifiers = chosen_classifiers(settings.classifiers, *PAPER_CLASSIFIERS, bayes=trials)
        return ClassifierSearch(name="-".join(features), sets=tuple(sets), classifiers=classifiers)

    def annotated(
        self, sample: Sample, pictures: "dict[str, Picture]", last_run: Path | None
    ) -> "View":
        from retinaflow.methods.octa_rings.view import annotated

        return annotated(sample, pictures, self.rings())

    def reporter(self) -> "Reporter":
        from retinaflow.methods.octa_rings.reporting import RingReporter

        return RingReporter(self)

    def problems(self) -> Iterator[Problem]:
        study, settings, where = self.study, self.settings, f"study {self.study.name}"
        yield from length_problems(study.samples)
        for layer in sorted(settings.slabs.keys() - set(study.layers)):
            yield Problem(where, f"`slabs` names no layer '{layer}'", suggest(layer, study.layers))
        needs_field = bool(settings.rings.width_mm or fields_of_view(study.samples))
        if needs_field and not fields_of_view(study.samples):
            yield Problem(where, "rings in mm need the field of view", "Set `fov_mm`")
            return
        for sample in study.samples:
            if needs_field and field_of_view(sample) is None:
                what = f"sample {sample.id} has no fov_mm, but others have"
                yield Problem(sample.scans[0].origin, what, "Fill it in, or set `fov_mm`")
        for width, edges in self.rings().layouts.items():
            if len(edges) - 1 > MOST_RINGS:
                what = f"a width of {width} makes over {MOST_RINGS} rings"
                yield Problem(where, what, "Widen them, or lower `radius_mm`")
        if settings.cnn and not (find_spec("torch") and find_spec("timm")):
            remedy = 'Install the extra with `pip install ".[cnn]"`, or remove `cnn`'
            yield Problem(where, "the CNN baseline needs the extra `cnn`", remedy)
        for entry in settings.cnn or ():
            if entry.path and not Path(entry.path).is_file():
                yield Problem(entry.path, "there is no such file of weights", "Check the path")
