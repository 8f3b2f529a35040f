# Real B-scans, three classes. From the checkout:
#   snakemake --cores 2 --configfile benchmarks/oct_studies.yaml
studies:
  noor: &study
    method: oct_layers
    samples: ../shared/data/oct-noor/samples.csv
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
    published: {repeats: 1}
  octdl:
    <<: *study
    samples: ../shared/data/oct-octdl/samples.csv
