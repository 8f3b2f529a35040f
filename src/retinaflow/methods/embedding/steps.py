"""The step of a task besides its search."""

from typing import TYPE_CHECKING

from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, TaskSize
from retinaflow.learn.classifiers.catalogue import Classifier

if TYPE_CHECKING:
    from retinaflow.framework.task import Tables, TaskData


class Evidence(Analysis):
    name: str = "evidence"
    source: Source
    classifier: Classifier  # a linear one

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.source,)

    def cost(self, size: TaskSize) -> Cost:
        return Cost(2 + size.rows * size.folds / 2000, 200 + size.rows / 5)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.embedding.evidence import held_out_evidence

        return {"evidence": held_out_evidence(task, self)}
