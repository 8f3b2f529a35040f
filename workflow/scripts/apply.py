"""Use a task's model on a further sheet."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.apply import apply

    apply(
        snakemake.params.job,
        snakemake.input.model[0],
        snakemake.input.batches,
        snakemake.output.predictions,
    )
