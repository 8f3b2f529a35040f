from retinaflow.demo import lesions
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import usable_project

CONFIG = """
studies:
  s:
    method: oct_layers
    samples: samples.csv
    tasks: {dme: {classes: [normal, DME], positive: DME}}
"""


def rules_before(job):
    earlier = [*job.needs, *job.after]
    return {each.rule for each in earlier}.union(*map(rules_before, earlier))


def test_the_scans_and_the_differences_are_drawn_without_waiting_for_a_classifier(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    lesions.write_study(tmp_path, patients=15, traced=0)
    (tmp_path / "config.yaml").write_text(CONFIG)
    jobs = Plan(usable_project(["config.yaml"])).jobs
    waits = {job.names["part"]: rules_before(job) for job in jobs if job.rule == "draw"}
    assert waits["scans"] == {"inspect", "quality", "segment"}
    assert waits["dme-differences"] == waits["scans"] | {"publish"}
    assert "evaluate" in waits["dme-1"]
