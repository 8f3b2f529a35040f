# With embedding_studies.yaml: the models and features that benchmarks/another_device.py reads.
#   snakemake --cores 2 --configfile benchmarks/embedding_studies.yaml benchmarks/another_device.yaml
batch_size: 200  # few jobs, since two cores need no more
studies:
  noor_layers: &layers
    method: oct_layers
    samples: ../shared/data/oct-noor/samples.csv
    tasks: &three
      diagnosis: {classes: [normal, AMD, DME]}
    validation: {folds: 5}
    published: {folds: 2, repeats: 1}
  octdl_layers:
    <<: *layers
    samples: ../shared/data/oct-octdl/samples.csv
  noor_both: {method: fusion, sources: [noor, noor_layers], tasks: *three, validation: {folds: 5}}
  octdl_both: {method: fusion, sources: [octdl, octdl_layers], tasks: *three, validation: {folds: 5}}

  octa500_rings:
    method: octa_rings
    fov_mm: 3
    samples: ../shared/data/octa500-3mm/samples.csv
  rossa_rings: {method: octa_rings, fov_mm: 3, samples: ../shared/data/rossa/samples.csv}
  rossa: {method: embedding, modality: octa, samples: ../shared/data/rossa/samples.csv}
