# AMD and DME from SD-OCT layers. Every setting is explained in docs/methods/oct_layers.md.
seed: 42
studies:
  macula:
    method: oct_layers
    # One row per eye. `path` is a B-scan, a folder of B-scans, a multi-page TIFF, a DICOM file,
    # or a Heidelberg or Topcon file.
    samples: samples.csv

    # The spacing in µm, for eyes whose file and row give none. Without it, sizes are in pixels.
    # axial_um: 3.9
    # lateral_um: 11.7
    # bscan_um: 125

    tasks:
      diagnosis:
        classes: [normal, AMD, DME]
      normal_vs_diseased:
        classes: {normal: [normal], diseased: [AMD, DME]}
        positive: diseased
      # The paper's data sets D1 to D7 are tasks like this one.
      # d1:
      #   classes: [normal, DME]
      #   positive: DME
      #   where: {site: Duke}
    covariates: [age]
    validation: {folds: 10}

    # The rest are the defaults.
    features: [paper, extended]       # the paper's ten, and those with a wider set
    curviness: {alpha: 3, delta: 5}   # in rows of 3.9 µm
    drusen_ratio: 1.3                 # of the paper's rule for drusen
    trees: 100                        # the most that the random forest may choose
    kernel_scales: [0.5, 1, 2, 4]     # from which the RBF SVM chooses
    published: {folds: 15, repeats: 10}
