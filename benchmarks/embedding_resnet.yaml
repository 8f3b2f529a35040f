# The task that benchmarks/embedding_resnet.py is set beside. To time it:
#   python benchmarks/workflow.py benchmarks/embedding_resnet.yaml 1
studies:
  octdl:
    method: embedding
    modality: bscan
    samples: ../../shared/data/oct-octdl/samples.csv
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
    validation: {folds: 5}
