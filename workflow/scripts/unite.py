"""Gather the checks of a fusion's sources."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.unite import unite

    unite(
        snakemake.params.job,
        snakemake.input.checks,
        snakemake.input.details,
        snakemake.output.checks,
    )
