"""A sixth method, as small as one can be: how bright is each picture?"""

import pandas as pd

from retinaflow.io.images import read_grey
from retinaflow.methods.base import Method
from retinaflow.methods.table_grid import TableGrid
from retinaflow.methods.work import Recipe, Work
from retinaflow.study.settings import StudySettings


class Settings(StudySettings):
    classifiers: tuple[str, ...] = ("logistic_regression", "naive_bayes")


class Brightness(Method):
    title = "Brightness"
    settings = Settings
    measurer = f"{__name__}:measure"
    grid = f"{__name__}:Classifiers"

    def recipes(self, study):
        return [Recipe("levels", {})]

    def searches(self, study, task):
        return [Work("all", {"classifiers": study.settings.classifiers}, ("levels",))]


def measure(sample, settings):
    image = read_grey(sample.scans[0].path)
    table = pd.DataFrame({"mean": [image.mean()], "sd": [image.std()]})
    return {"features": table, "measurements": table}


class Classifiers(TableGrid):
    def candidates(self):
        return [{"id": kind, "classifier": kind} for kind in self.settings["classifiers"]]
