import pytest
from support.tiny import Project


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("baseline") / "Zoë's [eyes] (1)")
    project.run()
    return project


@pytest.fixture
def project(baseline, tmp_path):
    """A finished project of the test's own."""
    return baseline.copy(tmp_path / "project")


@pytest.fixture
def fresh(baseline, tmp_path):
    """The same project before its first run."""
    return baseline.copy(tmp_path / "project", results=False)
