usage:
  mandatory-flags:
    desc: >-
      Install retinaflow in the environment that runs Snakemake, as docs/workflow.md describes.
      config/README.md gives the keys of the config.
    flags:
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: false
