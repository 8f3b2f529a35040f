# The fan-out: each batch of samples is measured by each recipe, into Parquet shards.
# `details` holds the named values, flags and pictures that were found along with the features.


# One layer of a batch by one descriptor setting, such as LBP at (8, 2).
rule measure_layer:
    input:
        checks=ancient(rules.clear.output.checks),
    output:
        features="results/{study}/features/{recipe}/{layer}/{batch}-{fingerprint}.parquet",
        details="results/.work/{study}/measure/{recipe}/{layer}/{batch}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/measure_layer/{recipe}/{layer}/{batch}-{fingerprint}.log",
    priority: MEASURE_LAYER.priority
    group:
        MEASURE_LAYER.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=MEASURE_LAYER.mem_mb,
        runtime=MEASURE_LAYER.runtime,
    params:
        job=MEASURE_LAYER.arguments,
    script:
        "../scripts/measure_layer.py"


# A batch by a recipe that takes each sample whole: rings, regions or angiogram sequences.
rule measure:
    input:
        checks=ancient(rules.clear.output.checks),
    output:
        features="results/{study}/features/{recipe}/{batch}-{fingerprint}.parquet",
        masks="results/{study}/masks/{recipe}.{batch}-{fingerprint}.parquet",
        details="results/.work/{study}/measure/{recipe}/{batch}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/measure/{recipe}/{batch}-{fingerprint}.log",
    wildcard_constraints:
        recipe=MEASURE.constraint("recipe"),
    priority: MEASURE.priority
    group:
        MEASURE.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=MEASURE.mem_mb,
        runtime=MEASURE.runtime,
        gpu=MEASURE.gpus,
    params:
        job=MEASURE.arguments,
    script:
        "../scripts/measure.py"


# A batch of OCT volumes, whose boundaries are a result too.
rule segment:
    input:
        checks=ancient(rules.clear.output.checks),
    output:
        features="results/{study}/features/{recipe}/{batch}-{fingerprint}.parquet",
        masks="results/{study}/masks/{recipe}.{batch}-{fingerprint}.parquet",
        boundaries="results/{study}/boundaries/{recipe}.{batch}-{fingerprint}.parquet",
        details="results/.work/{study}/measure/{recipe}/{batch}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/segment/{recipe}/{batch}-{fingerprint}.log",
    wildcard_constraints:
        recipe=SEGMENT.constraint("recipe"),
    priority: SEGMENT.priority
    group:
        SEGMENT.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SEGMENT.mem_mb,
        runtime=SEGMENT.runtime,
    params:
        job=SEGMENT.arguments,
    script:
        "../scripts/segment.py"
