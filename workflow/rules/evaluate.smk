# The fan-in of a task.


# Choose, calibrate and test within each outer fold; fit the final model.
rule evaluate:
    input:
        plan.inputs("evaluate"),
    output:
        "results/{study}/{task}/metrics.csv",
        "results/{study}/{task}/predictions.csv",
        "results/{study}/{task}/cohort.csv",
        "results/{study}/{task}/folds.csv",
        "results/{study}/{task}/leaderboard.parquet",
        "results/{study}/{task}/model.zip",
        "results/.work/{study}/{task}.details.zip",
    log:
        "results/.work/{study}/logs/evaluate/{task}.log",
    conda:
        ENVIRONMENT
    resources:
        **plan.resources("evaluate"),
    params:
        **plan.params("evaluate"),
    script:
        "../scripts/run.py"
