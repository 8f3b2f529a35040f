"""Run one analysis of a task."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.framework.task import TaskFiles
    from retinaflow.pipeline.jobs.search import analyse

    files = TaskFiles(
        snakemake.input.folds[0],
        snakemake.input.shards,
        snakemake.input.details,
        snakemake.input.searches,
        snakemake.input.analyses,
    )
    analyse(snakemake.params.job, files, snakemake.output.tables)
