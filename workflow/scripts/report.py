"""Write a study's report."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.report import write_report

    write_report(
        snakemake.params.job,
        snakemake.input.checks[0],
        snakemake.input.details,
        snakemake.input.evaluations,
        snakemake.input.analyses,
        snakemake.input.biomarkers[0],
        snakemake.input.drawings,
        **snakemake.output,
    )
