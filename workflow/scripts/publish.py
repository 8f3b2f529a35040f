"""Gather a study's tables."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.publish import publish

    publish(
        snakemake.params.job,
        snakemake.input.checks[0],
        snakemake.input.details,
        snakemake.input.shards,
        snakemake.input.findings,
        qc=snakemake.output.qc,
        biomarkers=snakemake.output.biomarkers,
    )
