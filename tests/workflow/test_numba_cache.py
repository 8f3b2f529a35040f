import sys

from support.tiny import Project

JOB = """
from types import SimpleNamespace
from retinaflow.pipeline.jobs.running import running
with running(SimpleNamespace(rule="job", wildcards={}, log=["log"])):
    from retinaflow.caller import job
    job()
"""
CALLER = """
from numba import njit
from retinaflow.callee import inner

@njit(cache=True)
def outer():
    return inner()

def job():
    print(outer(), "cached" if outer.stats.cache_hits else "compiled")
"""
CALLEE = "from numba import njit\n@njit\ndef inner():\n    return {}\n"


def test_compiled_code_follows_its_callees_and_needs_no_writable_install(tmp_path, monkeypatch):
    (project := Project(tmp_path / "project")).folder.mkdir()
    package = project.own_package()
    (package / "caller.py").write_text(CALLER)
    # Permissions do not bind root, but a file in a folder's place does.
    for cache in package.glob("__pycache__"):
        cache.rename(tmp_path / "aside")
    (package / "__pycache__").touch()
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(package / "__pycache__"))

    printed = []
    for value in (1, 1, 2):
        (package / "callee.py").write_text(CALLEE.format(value))
        printed.append(project.start(sys.executable, "-c", JOB).communicate()[0])
    assert printed == ["1 compiled\n", "1 cached\n", "2 compiled\n"]
