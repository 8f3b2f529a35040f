# Any picture with a label, described by a pretrained network. Every setting is explained in
# docs/methods/embedding.md. The first run downloads the network's weights (88 MB).
seed: 42
studies:
  net:
    method: embedding
    # bscan (B-scans or OCT volumes), octa (a row for each layer), fundus, or plain (any other)
    modality: bscan
    samples: samples.csv

    tasks:
      diagnosis:
        classes: [normal, AMD, DME]
    covariates: [age]
    validation: {folds: 10}

    # Without a network, name a file of the weights.
    # weights: model.safetensors

    # With the extra `cnn`: any timm model, and a GPU.
    # network: convnext_tiny.fb_in22k
    # gpu: true

    # The rest are the defaults.
    most_bscans: 25                   # of a volume, evenly spread
    classifiers: {logistic_regression: {C: 0.01}}
