from collections import defaultdict
from graphlib import TopologicalSorter

import yaml

from retinaflow.demo import lesions
from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import usable_project
from retinaflow.pipeline.plan.rule_jobs import RuleJobs


def test_no_group_of_short_jobs_waits_for_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lesions.write_study(tmp_path, patients=15, traced=3)
    tasks = {"dme": {"classes": ["normal", "DME"], "positive": "DME"}}
    studies = {
        "layers": {"method": "oct_layers", "samples": "samples.csv", "tasks": tasks},
        "fluid": {"method": "lesion_finder", "samples": "samples.csv", "modality": "bscan"},
        "both": {"method": "fusion", "sources": ["layers", "fluid"], "tasks": tasks},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": studies}))
    plan = Plan(usable_project(["config.yaml"]))
    rules = {job.rule: RuleJobs(plan, job.rule) for job in plan.jobs}
    submission = {job: rules[job.rule].group(job.wildcards) or job for job in plan.jobs}
    waits_for = defaultdict(set)
    for job in plan.jobs:
        waits_for[submission[job]] |= {submission[other] for other in (*job.needs, *job.after)}
    assert {"inspect", "search", "analyse"} <= set(TopologicalSorter(waits_for).static_order())
