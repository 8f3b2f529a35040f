# Every scan is decoded and checked before the long work.


# Decode a batch of scans, decide how each is put right, and note its size, format and signature.
rule inspect:
    output:
        pictures="results/.work/{study}/inspect/{batch}-{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/inspect/{batch}-{fingerprint}.log",
    priority: INSPECT.priority
    group:
        INSPECT.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=INSPECT.mem_mb,
        runtime=INSPECT.runtime,
    params:
        job=INSPECT.arguments,
    script:
        "../scripts/inspect_scans.py"


# Stop at unreadable files; flag blank, saturated and duplicate pictures.
rule quality:
    input:
        pictures=QUALITY.needs(rules.inspect.output.pictures),
    output:
        checks="results/.work/{study}/quality/{fingerprint}.zip",
    log:
        "results/.work/{study}/logs/quality/{fingerprint}.log",
    wildcard_constraints:
        study=QUALITY.constraint("study"),
    priority: QUALITY.priority
    group:
        QUALITY.group
    conda:
        ENVIRONMENT
    resources:
        mem_mb=QUALITY.mem_mb,
        runtime=QUALITY.runtime,
    params:
        job=QUALITY.arguments,
    script:
        "../scripts/quality.py"


# Let measuring begin, and hand it the corrections. This copy has a fixed name and is ancient to it,
# so that one changed scan measures no other again.
rule clear:
    input:
        checks=QUALITY.of_study(rules.quality.output.checks),
    output:
        checks="results/.work/{study}/cleared.zip",
    log:
        "results/.work/{study}/logs/clear.log",
    priority: AT_ONCE
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=10,
        runtime=1,
    shell:
        "cp {input:q} {output:q} 2> {log:q}"
