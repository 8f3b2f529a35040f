"""A method as small as one can be: how bright is each picture?"""

from retinaflow.framework.choices import ClassifierChoice, by_name, chosen_classifiers
from retinaflow.framework.extractor import Extractor, Measurement
from retinaflow.framework.method import Method
from retinaflow.framework.searches import ClassifierSearch, FeatureSet, KernelSearch
from retinaflow.framework.steps import Procedure
from retinaflow.methods.octa_texture.extractors import LbpHistogram
from retinaflow.study.settings import StudySettings


class GreyLevels(Extractor):
    middle: float = 128

    @property
    def name(self):
        return "levels"

    def measure(self, sample):
        from retinaflow.framework.pictures import read_corrected

        image = read_corrected(sample.scans[0]).picture
        found = {"offset": image.mean() - self.middle, "sd": image.std()}
        return Measurement(features=found, values=found)


class Settings(StudySettings):
    classifiers: ClassifierChoice = by_name("logistic_regression", "naive_bayes")
    with_texture: bool = False


class Brightness(Method[Settings]):
    title = "Brightness"
    settings_type = Settings

    def extractors(self):
        texture = (
            [LbpHistogram(points=8, radius=1, riu2=True)] if self.settings.with_texture else []
        )
        return [GreyLevels(), *texture]

    def procedure(self, task):
        tables = self.tables(*self.extractors())
        everything = FeatureSet(name="all", sources=tables)
        classifiers = chosen_classifiers(self.settings.classifiers)
        searches = [ClassifierSearch(name="plain", sets=[everything], classifiers=classifiers)]
        if self.settings.with_texture:  # KNN and SVM on each table, and on both together
            searches.append(KernelSearch(name="kernels", title="kernels", tables=tables))
        return Procedure(searches)
