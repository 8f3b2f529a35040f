# The long work of a task.


# Score one part of a task's candidates on all splits.
rule search:
    input:
        plan.inputs("search"),
    output:
        "results/.work/{study}/search/{job}.zip",
    log:
        "results/.work/{study}/logs/search/{job}.log",
    group:
        plan.group("search")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("search"),
    params:
        **plan.params("search"),
    script:
        "../scripts/run.py"


# Run a paper's own protocol, explanations or permutations.
rule analyse:
    input:
        plan.inputs("analyse"),
    output:
        "results/.work/{study}/analyse/{job}.zip",
    log:
        "results/.work/{study}/logs/analyse/{job}.log",
    group:
        plan.group("analyse")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("analyse"),
    params:
        **plan.params("analyse"),
    script:
        "../scripts/run.py"
