# The fan-in: a task reads the shards of all batches, and ends in metrics and a model.
# `rules.measure.output` stands for the like outputs of `segment` too, and
# `rules.quality.output` for that of `unite`.

# Outputs that are read by their own rule, or by one above it.
ANALYSIS = "results/.work/{study}/analyse/{task}/{analysis}-{fingerprint}.zip"
MODEL = "results/{study}/{task}/model.zip"
FOUND = "results/.work/{study}/tabulate/{task}/{recipe}/{fingerprint}.parquet"
TRACED = "results/.work/{study}/tabulate/{task}/{recipe}/{fingerprint}.zip"


# For a fusion: its sources' flags and duplicates, under its own ids.
rule unite:
    input:
        checks=UNITE.needs(rules.quality.output.checks),
        details=UNITE.needs(
            rules.measure_layer.output.details, rules.measure.output.details, TRACED
        ),
    output:
        checks="results/.work/{study}/quality/{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/unite/{fingerprint}.log",
    wildcard_constraints:
        study=UNITE.constraint("study"),
    priority: UNITE.priority
    group:
        UNITE.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=UNITE.mem_mb,
        runtime=UNITE.runtime,
    params:
        job=UNITE.arguments,
    script:
        "../scripts/unite.py"


# Deal a task's patients into folds. Some recipes exclude samples, or list their regions.
rule split:
    input:
        checks=SPLIT.needs(rules.quality.output.checks),
        details=SPLIT.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
    output:
        folds="results/.work/{study}/split/{task}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/split/{task}-{fingerprint}.log",
    priority: SPLIT.priority
    group:
        SPLIT.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SPLIT.mem_mb,
        runtime=SPLIT.runtime,
    params:
        job=SPLIT.arguments,
    script:
        "../scripts/split.py"


# Score some of a task's candidates on all of its splits.
rule search:
    input:
        folds=SEARCH.needs(rules.split.output.folds),
        shards=SEARCH.needs(
            rules.measure_layer.output.features, rules.measure.output.features, FOUND
        ),
    output:
        scores="results/.work/{study}/search/{task}/{search}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/search/{task}/{search}-{fingerprint}.log",
    priority: SEARCH.priority
    group:
        SEARCH.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SEARCH.mem_mb,
        runtime=SEARCH.runtime,
    params:
        job=SEARCH.arguments,
    script:
        "../scripts/search.py"


# Run a paper's own protocol, explanations or permutations; or train and use pixel classifiers.
rule analyse:
    input:
        folds=ANALYSE.needs(rules.split.output.folds),
        shards=ANALYSE.needs(
            rules.measure_layer.output.features, rules.measure.output.features, FOUND
        ),
        details=ANALYSE.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
        searches=ANALYSE.needs(rules.search.output.scores),
        analyses=ANALYSE.needs(ANALYSIS),
    output:
        tables=ANALYSIS,
    log:
        "results/.work/{study}/logs/analyse/{task}/{analysis}-{fingerprint}.log",
    priority: ANALYSE.priority
    group:
        ANALYSE.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=ANALYSE.mem_mb,
        runtime=ANALYSE.runtime,
    params:
        job=ANALYSE.arguments,
    script:
        "../scripts/analyse.py"


# Choose, calibrate and test within each outer fold; fit the final model.
rule evaluate:
    input:
        folds=EVALUATE.needs(rules.split.output.folds),
        shards=EVALUATE.needs(
            rules.measure_layer.output.features, rules.measure.output.features, FOUND
        ),
        details=EVALUATE.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
        searches=EVALUATE.needs(rules.search.output.scores),
        analyses=EVALUATE.needs(rules.analyse.output.tables),
        checks=EVALUATE.needs(rules.quality.output.checks),
        finders=EVALUATE.needs(MODEL),
        stamp=EVALUATE.stamp,
    output:
        metrics="results/{study}/{task}/metrics.csv",
        predictions="results/{study}/{task}/predictions.csv",
        cohort="results/{study}/{task}/cohort.csv",
        folds="results/{study}/{task}/folds.csv",
        leaderboard="results/{study}/{task}/leaderboard.parquet",
        model=MODEL,
        evaluation="results/.work/{study}/evaluate/{task}.zip",
    log:
        "results/.work/{study}/logs/evaluate/{task}.log",
    priority: EVALUATE.priority
    conda:
        ENVIRONMENT
    resources:
        mem_mb=EVALUATE.mem_mb,
        runtime=EVALUATE.runtime,
    params:
        job=EVALUATE.arguments,
    script:
        "../scripts/evaluate.py"


# For a fusion: the lesions that a source's own model found, as features, and whom it must leave out.
rule tabulate:
    input:
        folds=TABULATE.needs(rules.split.output.folds),
        evaluation=TABULATE.needs(rules.evaluate.output.evaluation),
        model=TABULATE.needs(MODEL),
    output:
        features=FOUND,
        details=TRACED,
    log:
        "results/.work/{study}/logs/tabulate/{task}/{recipe}/{fingerprint}.log",
    priority: TABULATE.priority
    group:
        TABULATE.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TABULATE.mem_mb,
        runtime=TABULATE.runtime,
    params:
        job=TABULATE.arguments,
    script:
        "../scripts/tabulate.py"


# Check and measure a batch of a further sheet. It has no need of the model, so it does not wait.
rule measure_new:
    output:
        batch="results/.work/{study}/measure_new/{sheet}/{source}/{batch}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/measure_new/{sheet}/{source}/{batch}-{fingerprint}.log",
    priority: MEASURE_NEW.priority
    group:
        MEASURE_NEW.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=MEASURE_NEW.mem_mb,
        runtime=MEASURE_NEW.runtime,
        gpu=MEASURE_NEW.gpus,
    params:
        job=MEASURE_NEW.arguments,
    script:
        "../scripts/measure_new.py"


# Predict a further sheet with the final model, and score it if it has labels.
rule apply:
    input:
        model=APPLY.needs(rules.evaluate.output.model),
        batches=APPLY.needs(rules.measure_new.output.batch),
        stamp=APPLY.stamp,
    output:
        predictions="results/{study}/{task}/applied/{sheet}/predictions.csv",
        qc="results/{study}/{task}/applied/{sheet}/qc.csv",
    log:
        "results/.work/{study}/logs/apply/{task}.{sheet}.log",
    priority: APPLY.priority
    group:
        APPLY.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=APPLY.mem_mb,
        runtime=APPLY.runtime,
    params:
        job=APPLY.arguments,
    script:
        "../scripts/apply.py"
