"""Check a study's pictures together."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.inspect import check_quality

    check_quality(snakemake.params.job, snakemake.input.pictures, snakemake.output.checks)
