"""The steps of a rings task, besides its searches."""

from typing import TYPE_CHECKING

from retinaflow.framework.searches import SearchAnalysis
from retinaflow.framework.spec import Cost, Source
from retinaflow.framework.steps import Analysis, Evaluation, SharedAnalysis, TaskSize, Unit
from retinaflow.methods.octa_rings.settings import Cnn, Lime, Published

if TYPE_CHECKING:
    from retinaflow.framework.task import Evaluator, Tables, TaskData


class SplitAndVote(SearchAnalysis):
    name: str = "published"
    protocol: Published

    def cost(self, size: TaskSize) -> Cost:
        return self.search.cost(size, fits=2)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.octa_rings.published import split_and_vote

        return split_and_vote(task, self)


class RingExplanations(SearchAnalysis, SharedAnalysis):
    name: str = "lime"
    lime: Lime

    after_search = True

    def whole_cost(self, size: TaskSize) -> Cost:
        rings = len({each.tags["vote_group"] for each in self.search.sets})
        refitting = self.search.cost(size, fits=size.folds / len(self.search.classifiers))
        explaining = self.lime.seeds * rings * (size.folds + size.rows / 20) / 400
        return Cost(refitting.seconds + explaining, 150 + self.lime.samples * rings / 400)

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.octa_rings.explanations import explain_rings

        return explain_rings(task, self)


class CnnBaseline(Analysis):
    cnn: Cnn
    pixels: Source
    parts: int  # of the paper's split
    unit: Unit

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.pixels,)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.cnn.path,) if self.cnn.path else ()

    def cost(self, size: TaskSize) -> Cost:
        cnn, fits = self.cnn, size.folds * size.repeats + 1
        images = size.rows * (cnn.size / 224) ** 2 * (3 if cnn.network == "resnet" else 1)
        seconds = 15 + images * (0.025 * (cnn.views + 1) + 0.01 * cnn.epochs * fits)
        return Cost(seconds, 1500 + images * (0.5 + 0.05 * (cnn.views + 1)))

    def run(self, task: "TaskData") -> "Tables":
        from retinaflow.methods.octa_rings.baseline import cross_validate_cnn

        return cross_validate_cnn(task, self)


class RingEvaluation(Evaluation):
    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.octa_rings.evaluation import RingVote

        return RingVote()
