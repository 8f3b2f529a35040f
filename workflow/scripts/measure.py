"""Measure a batch of whole samples."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.measure import measure

    measure(
        snakemake.params.job,
        snakemake.input.checks,
        snakemake.output.details,
        features=snakemake.output.features,
        masks=snakemake.output.masks,
    )
