"""Write the index of all studies."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.index import write_index

    write_index(
        snakemake.params.job,
        snakemake.input.summaries,
        snakemake.input.evaluations,
        snakemake.input.analyses,
        snakemake.output.page,
    )
