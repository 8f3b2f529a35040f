"""The step of a texture task that differs from the usual."""

from typing import TYPE_CHECKING

from retinaflow.framework.steps import Evaluation

if TYPE_CHECKING:
    from retinaflow.framework.task import Evaluator


class TextureEvaluation(Evaluation):
    def evaluator(self) -> "Evaluator":
        from retinaflow.methods.octa_texture.evaluation import TextureEvaluator

        return TextureEvaluator()
