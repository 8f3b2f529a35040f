# `snakemake --lint` needs a plan. It opens no scan, so the sheet names this very file.
studies:
  lint: {method: octa_texture, samples: samples.csv}
