"""Fix a task's rows and folds."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.split import split_task

    split_task(
        snakemake.params.job,
        snakemake.input.checks[0],
        snakemake.input.details,
        snakemake.output.folds,
    )
