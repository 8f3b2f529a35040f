"""The method `fusion`. It measures nothing: its candidates are those of other studies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from retinaflow.framework.extractor import Extractor
from retinaflow.framework.method import Method
from retinaflow.framework.modality import NO_SCANS, Modality
from retinaflow.framework.steps import Procedure
from retinaflow.methods.fusion.steps import FusionEvaluation, SourceSelection
from retinaflow.study.cohort import Study
from retinaflow.study.fusion_settings import FusionSettings, read_fused_sheet
from retinaflow.study.samples import SheetRules
from retinaflow.study.settings import ApplySettings
from retinaflow.study.sheet import Sheet
from retinaflow.study.tasks import Task

if TYPE_CHECKING:
    from retinaflow.report.results import Reporter


class Fusion(Method[FusionSettings]):
    title = "fusion"
    settings_type = FusionSettings
    modality = NO_SCANS

    def __init__(self, study: Study[FusionSettings]) -> None:
        super().__init__(study)
        rules = SheetRules(has_scans=False, within_days=self.settings.within_days)
        self.modality = Modality(sheet=rules)  # which its models keep

    def extractors(self) -> list[Extractor]:
        return []

    def procedure(self, task: Task) -> Procedure:
        searches, selections = [], []
        for study, source in sorted(self.sources.items()):
            own = source.procedure_in_fusion(source.task_named(task.name))
            searches += [s.model_copy(update={"name": f"{study}.{s.name}"}) for s in own.searches]
            top = source.settings.selection.top
            selections.append(SourceSelection(study=study, evaluation=own.evaluation, top=top))
        return Procedure(searches, evaluation=FusionEvaluation(selections=tuple(selections)))

    def reporter(self) -> "Reporter":
        from retinaflow.methods.fusion.reporting import FusionReporter

        return FusionReporter(self.sources)

    def cautions(self, task: Task) -> Iterator[str]:
        for source in self.sources.values():
            yield from source.cautions(source.task_named(task.name))

    def read_new_sheet(self, entry: ApplySettings) -> Sheet:
        rules = {name: source.modality.sheet for name, source in self.sources.items()}
        return read_fused_sheet(
            entry,
            rules,
            lambda name, own: self.sources[name].read_new_sheet(own),
            self.settings.within_days,
        )
