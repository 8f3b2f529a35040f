# The pages.


# One offline page for a study, with its tables and figures beside it.
rule report:
    input:
        plan.inputs("report"),
    output:
        "results/{study}/report.html",
        "results/{study}/aliases.csv",
        "results/.work/{study}/summary.json",
    log:
        "results/.work/{study}/logs/report.log",
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("report"),
    params:
        **plan.params("report"),
    script:
        "../scripts/run.py"


# Every study's headline, and the paired comparisons.
rule index:
    input:
        plan.inputs("index"),
    output:
        "results/index.html",
    log:
        "results/.work/index.log",
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("index"),
    params:
        **plan.params("index"),
    script:
        "../scripts/run.py"
