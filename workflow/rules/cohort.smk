# Every scan is decoded and checked, and each task's folds are fixed, before the long work.


# Decode a batch of scans, and note their size, format and fingerprint.
rule inspect:
    input:
        plan.inputs("inspect"),
    output:
        "results/.work/{study}/inspect/{job}.zip",
    log:
        "results/.work/{study}/logs/inspect/{job}.log",
    group:
        plan.group("inspect")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("inspect"),
    params:
        **plan.params("inspect"),
    script:
        "../scripts/run.py"


# Stop at unreadable files; flag blank, saturated and duplicate pictures.
rule quality:
    input:
        plan.inputs("quality"),
    output:
        "results/.work/{study}/quality/{job}.zip",
    log:
        "results/.work/{study}/logs/quality/{job}.log",
    group:
        plan.group("quality")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("quality"),
    params:
        **plan.params("quality"),
    script:
        "../scripts/run.py"


# Let measuring begin. A failed check leaves this mark, and so the shards, as they were.
rule clear:
    input:
        plan.inputs("clear"),
    output:
        "results/.work/{study}/cleared",
    log:
        "results/.work/{study}/logs/clear.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=10,
        runtime=1,
    shell:
        "touch {output:q} 2> {log:q}"


# Deal a task's patients into folds.
rule split:
    input:
        plan.inputs("split"),
    output:
        "results/.work/{study}/split/{job}.zip",
    log:
        "results/.work/{study}/logs/split/{job}.log",
    priority: 2
    group:
        plan.group("split")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("split"),
    params:
        **plan.params("split"),
    script:
        "../scripts/run.py"
