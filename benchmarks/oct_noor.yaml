# Real B-scans, three classes. From the checkout:
#   snakemake --cores 2 --configfile benchmarks/oct_noor.yaml
studies:
  noor_ten: &study
    method: oct_layers
    samples: ../shared/data/oct-noor/samples.csv
    features: paper
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
    published: {repeats: 1}
  noor_wider:
    <<: *study
    features: extended
