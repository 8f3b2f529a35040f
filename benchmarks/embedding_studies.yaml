# Real scans, with the same defaults for all. From the checkout:
#   snakemake --cores 2 --configfile benchmarks/embedding_studies.yaml
studies:
  octdl: &bscans
    method: embedding
    modality: bscan
    samples: ../shared/data/oct-octdl/samples.csv
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
  noor:
    <<: *bscans
    samples: ../shared/data/oct-noor/samples.csv
  octa500:
    method: embedding
    modality: octa
    samples: ../shared/data/octa500-3mm/samples.csv
    tasks:
      diagnosis: {classes: [NORMAL, DR], positive: DR}
