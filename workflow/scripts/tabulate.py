"""Turn what a source's own model found into features for a fusion."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.tabulate import tabulate

    tabulate(
        snakemake.input.folds[0],
        snakemake.input.evaluation[0],
        snakemake.input.model[0],
        snakemake.output.features,
        snakemake.output.details,
    )
