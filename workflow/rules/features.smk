# Shards of features, and their copies for the user.


# Measure one batch of samples by one recipe.
rule measure:
    input:
        plan.inputs("measure"),
        ancient("results/.work/{study}/cleared"),
    output:
        "results/.work/{study}/measure/{job}.zip",
    log:
        "results/.work/{study}/logs/measure/{job}.log",
    priority: 1
    group:
        plan.group("measure")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("measure"),
    params:
        **plan.params("measure"),
    script:
        "../scripts/run.py"


# Lay out features/, measurements.csv and qc.csv.
rule publish:
    input:
        plan.inputs("publish"),
    output:
        "results/{study}/qc.csv",
    log:
        "results/.work/{study}/logs/publish.log",
    group:
        plan.group("publish")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("publish"),
    params:
        **plan.params("publish"),
    script:
        "../scripts/run.py"
