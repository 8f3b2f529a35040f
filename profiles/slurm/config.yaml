# snakemake --profile profiles/slurm --configfile my.yaml, or retinaflow run my.yaml --slurm
# Memory and time are set on the rules, from each job's size, and double with each retry.
executor: slurm
jobs: 100
retries: 2
keep-going: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 10

# Short jobs of one stage share a submission, and run in turn on its one core.
cores: 1
group-components:
  inspect: 8
  quality: 8
  measure: 8
  measure_layer: 8
  segment: 8
  split: 8
  search: 8
  analyse: 8
  measure_new: 8
  apply: 8
  publish: 8
  draw: 8
