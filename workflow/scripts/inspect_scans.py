"""Decode a batch of scans."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.inspect import inspect_batch

    inspect_batch(snakemake.params.job, snakemake.output.pictures)
