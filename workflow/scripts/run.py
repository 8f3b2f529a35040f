# ruff: noqa: F821 (Snakemake provides `snakemake`)
snakemake.params.call.run(snakemake.output[0], snakemake.log[0])
