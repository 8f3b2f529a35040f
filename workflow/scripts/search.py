"""Score some of a task's candidates."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.framework.task import TaskFiles
    from retinaflow.pipeline.jobs.search import search

    search(
        snakemake.params.job,
        TaskFiles(snakemake.input.folds[0], snakemake.input.shards),
        snakemake.output.scores,
    )
