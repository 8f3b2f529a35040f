import re
import tomllib

import yaml
from support.places import ROOT

SUFFIX = re.compile("-(base|cpu)$")  # of builds with fewer parts


def bounds(requirements):
    parts = (re.match(r"([\w-]+) ?([^;]*)", each).groups() for each in requirements)
    return {SUFFIX.sub("", name.replace("_", "-")): wanted for name, wanted in parts}


def test_the_conda_environment_has_every_dependency_within_the_same_bounds():
    *conda, pip = yaml.safe_load((ROOT / "envs/environment.yaml").read_text())["dependencies"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert bounds(project["dependencies"]).items() <= bounds([*conda, *pip["pip"]]).items()
