"""Draw some sections of a study's report."""

from retinaflow.pipeline.jobs.running import running

with running(snakemake):
    from retinaflow.pipeline.jobs.draw import draw_sections

    draw_sections(
        snakemake.params.job,
        snakemake.input.checks[0],
        snakemake.input.details,
        snakemake.input.evaluations,
        snakemake.input.analyses,
        snakemake.input.biomarkers,
        snakemake.output.sections,
    )
