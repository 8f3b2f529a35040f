import sys

from support.tiny import Project

JOB = """
from types import SimpleNamespace
from retinaflow.pipeline.jobs.running import running
given = SimpleNamespace(threads=1, resources=SimpleNamespace(mem_mb=1))
with running(SimpleNamespace(rule="job", wildcards={}, log=["log"], **vars(given))):
    from retinaflow.caller import job
    job()
"""
COMMAND = """
from retinaflow.cli.app import app, main

@app.command()
def job():
    from retinaflow.caller import job
    job()

main()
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
    for setting in ("NUMBA_CACHE_DIR", "NUMBA_CACHE_LOCATOR_CLASSES"):
        monkeypatch.delenv(setting, raising=False)
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(package / "__pycache__"))

    printed = []
    for value, script in ((1, JOB), (1, COMMAND), (2, JOB)):
        (package / "callee.py").write_text(CALLEE.format(value))
        printed.append(project.start(sys.executable, "-c", script, "job").communicate()[0])
    assert printed == ["1 compiled\n", "1 cached\n", "2 compiled\n"]
