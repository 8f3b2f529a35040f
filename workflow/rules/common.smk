# The plan that every rule asks for its inputs, its call and its resources.

from snakemake.utils import min_version

from retinaflow.pipeline.snakefile import begin, call_python_by_name, read_plan

min_version("9.27")
call_python_by_name()
plan = read_plan(workflow)

ENVIRONMENT = "../../envs/environment.yaml"


wildcard_constraints:
    study=r"[^/._][^/]*",
    task=r"[^/]+",
    sheet=r"[^/]+",
    job=r"[^/]+",


onstart:
    begin(workflow, plan)


onsuccess:
    plan.tidy()


# Renew the empty file that makes an output of fixed name out of date.
rule stamp:
    output:
        "results/.work/_stamps/{slot}/{fingerprint}",
    log:
        "results/.work/_stamps/{slot}/{fingerprint}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=10,
        runtime=1,
    shell:
        "rm -f results/.work/_stamps/{wildcards.slot:q}/*; touch {output:q} 2> {log:q}"
