# The final model on further sheets.


# Predict a sheet's samples, and score them if they have labels.
rule apply:
    input:
        plan.inputs("apply"),
    output:
        "results/{study}/{task}/applied/{sheet}/predictions.csv",
        "results/{study}/{task}/applied/{sheet}/qc.csv",
    log:
        "results/.work/{study}/logs/apply/{task}.{sheet}.log",
    group:
        plan.group("apply")
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("apply"),
    params:
        **plan.params("apply"),
    script:
        "../scripts/run.py"
