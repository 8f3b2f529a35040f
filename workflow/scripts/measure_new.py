"""Check and measure a batch of a further sheet."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.new_scans import measure_new

    measure_new(snakemake.params.job, snakemake.output.batch)
