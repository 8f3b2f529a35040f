# A study's tables and pages.


# Gather qc.csv and measurements.csv, compare groups and visits, and remove the shards of
# earlier runs.
rule publish:
    input:
        checks=PUBLISH.needs(rules.quality.output.checks),
        details=PUBLISH.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
        shards=PUBLISH.needs(
            rules.measure_layer.output.features, rules.measure.output.features
        ),
        findings=PUBLISH.needs(rules.evaluate.output.evaluation),
        stamp=PUBLISH.stamp,
    output:
        qc="results/{study}/qc.csv",
        resolved="results/{study}/resolved.csv",
        biomarkers="results/.work/{study}/biomarkers.zip",
    log:
        "results/.work/{study}/logs/publish.log",
    priority: PUBLISH.priority
    group:
        PUBLISH.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=PUBLISH.mem_mb,
        runtime=PUBLISH.runtime,
    params:
        job=PUBLISH.arguments,
    script:
        "../scripts/publish.py"


# Some sections of a report: those on the scans, a share of a task's, or its differences.
rule draw:
    input:
        checks=DRAW.needs(rules.quality.output.checks),
        details=DRAW.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
        biomarkers=DRAW.needs(rules.publish.output.biomarkers),
        evaluations=DRAW.needs(rules.evaluate.output.evaluation),
        leaderboards=DRAW.needs(rules.evaluate.output.leaderboard),
        analyses=DRAW.needs(rules.analyse.output.tables),
        applied=DRAW.needs(rules.apply.output.predictions),
    output:
        sections="results/.work/{study}/draw/{part}-{fingerprint}.json",
    log:
        "results/.work/{study}/logs/draw/{part}-{fingerprint}.log",
    priority: DRAW.priority
    group:
        DRAW.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=DRAW.mem_mb,
        runtime=DRAW.runtime,
    params:
        job=DRAW.arguments,
    script:
        "../scripts/draw.py"


# One offline page for a study, with its tables and figures beside it.
rule report:
    input:
        checks=REPORT.needs(rules.quality.output.checks),
        details=REPORT.needs(
            rules.measure_layer.output.details, rules.measure.output.details
        ),
        qc=REPORT.needs(rules.publish.output.qc),
        biomarkers=REPORT.needs(rules.publish.output.biomarkers),
        evaluations=REPORT.needs(rules.evaluate.output.evaluation),
        leaderboards=REPORT.needs(rules.evaluate.output.leaderboard),
        analyses=REPORT.needs(rules.analyse.output.tables),
        applied=REPORT.needs(rules.apply.output.predictions),
        drawings=REPORT.needs(rules.draw.output.sections),
        stamp=REPORT.stamp,
    output:
        page="results/{study}/report.html",
        aliases="results/{study}/aliases.csv",
        summary="results/.work/{study}/summary.json",
    log:
        "results/.work/{study}/logs/report.log",
    priority: REPORT.priority
    conda:
        ENVIRONMENT
    resources:
        mem_mb=REPORT.mem_mb,
        runtime=REPORT.runtime,
    params:
        job=REPORT.arguments,
    script:
        "../scripts/report.py"


# Every study's headline, and the paired comparisons.
rule index:
    input:
        summaries=INDEX.needs(rules.report.output.summary),
        evaluations=INDEX.needs(rules.evaluate.output.evaluation),
        analyses=INDEX.needs(rules.analyse.output.tables),
        stamp=INDEX.stamp,
    output:
        page="results/index.html",
    log:
        "results/.work/index.log",
    priority: INDEX.priority
    conda:
        ENVIRONMENT
    resources:
        mem_mb=INDEX.mem_mb,
        runtime=INDEX.runtime,
    params:
        job=INDEX.arguments,
    script:
        "../scripts/index.py"
