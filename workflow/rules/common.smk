# The plan: from the config and its sheets, the jobs of each rule.
#
# JOBS.needs(OUTPUT) is another rule's output, for all of its jobs that this job reads: a search,
# say, reads one recipe's shards of every layer and batch. JOBS.arguments is the job's settings.
#
# A {fingerprint} covers a job's settings, its scans' content, its code and the jobs before it, so a
# file that has one in its name is never stale. A file of fixed name depends on a stamp instead.

from snakemake.utils import min_version

from retinaflow.pipeline.folders import CHECKOUT
from retinaflow.pipeline.plan.rule_jobs import AT_ONCE, RuleJobs
from retinaflow.pipeline.plan.snakefile import (
    begin,
    conda_environment,
    prepare,
    read_plan,
)

min_version("9.27")

plan = read_plan(workflow, config, demo=CHECKOUT / "config" / "config.yaml")
ENVIRONMENT = conda_environment(workflow, "../../envs/environment.yaml")

INSPECT = RuleJobs(plan, "inspect")
QUALITY = RuleJobs(plan, "quality")
MEASURE_LAYER = RuleJobs(plan, "measure_layer")
MEASURE = RuleJobs(plan, "measure")
SEGMENT = RuleJobs(plan, "segment")
UNITE = RuleJobs(plan, "unite")
SPLIT = RuleJobs(plan, "split")
SEARCH = RuleJobs(plan, "search")
ANALYSE = RuleJobs(plan, "analyse")
EVALUATE = RuleJobs(plan, "evaluate")
TABULATE = RuleJobs(plan, "tabulate")
MEASURE_NEW = RuleJobs(plan, "measure_new")
APPLY = RuleJobs(plan, "apply")
PUBLISH = RuleJobs(plan, "publish")
DRAW = RuleJobs(plan, "draw")
REPORT = RuleJobs(plan, "report")
INDEX = RuleJobs(plan, "index")


wildcard_constraints:
    study=r"[^/._][^/]*",
    task=r"[^/]+",
    sheet=r"[^/]+",
    source=r"[^/]+",
    recipe=r"[^/.]+",
    layer=r"[^/]+",
    batch=r"b[01]*",
    search=r"[^/]+",
    analysis=r"[^/]+",
    part=r"[^/]+",
    fingerprint=r"[0-9a-f]{16}",


# An empty file, which is renewed when the fingerprint of a job with outputs of fixed name changes.
rule stamp:
    output:
        stamp="results/.work/_stamps/{job}/{fingerprint}",
    log:
        "results/.work/_stamps/{job}/{fingerprint}.log",
    priority: AT_ONCE
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=10,
        runtime=1,
    shell:
        "rm -f results/.work/_stamps/{wildcards.job:q}/*; touch {output:q} 2> {log:q}"
