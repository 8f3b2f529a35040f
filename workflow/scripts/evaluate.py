"""Validate a task, and fit its final model."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.framework.task import TaskFiles
    from retinaflow.pipeline.jobs.evaluate import evaluate

    files = TaskFiles(
        snakemake.input.folds[0],
        snakemake.input.shards,
        snakemake.input.details,
        snakemake.input.searches,
        snakemake.input.analyses,
        snakemake.input.finders,
    )
    evaluate(snakemake.params.job, files, snakemake.input.checks[0], dict(snakemake.output))
