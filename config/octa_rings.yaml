# Diabetic retinopathy from concentric rings of OCT angiograms, at the paper's scale:
# two layers over 6 mm, three grades. All keys are explained in docs/methods/octa_rings.md.
seed: 42

studies:
  dr:
    method: octa_rings
    samples: samples.csv # one row for each layer of each eye
    fov_mm: 6 # the images' width, or a column of the sheet
    # The sheet's columns `eye` and `axial_length_mm` place the nasal sectors and correct the scale.
    # slabs: {slab4: choriocapillaris} # where a layer's name does not tell what it shows
    covariates: [age, sex]

    tasks:
      grade:
        classes: [normal, mild, moderate]
      # any_dr:
      #   classes: {normal: [normal], dr: [mild, moderate]}
      #   positive: dr

    validation: {folds: 5, repeats: 1}

    # In 1024ths of the image's width. The paper also tried 25, 50 and 100: list several, and each
    # fold chooses one. `{width_mm: 0.44}` draws rings to scale, so that fields of view can mix.
    rings: {width: [75]}

    # `fovea` centres the rings on the avascular zone. The columns fovea_x and fovea_y overrule both.
    centre: image

    # `paper` is nine percentiles for each ring and layer. `extended` adds vessel densities and the
    # avascular zone.
    features: [paper, extended]

    # The paper's ten, with its settings. A classifier left out here is not run.
    classifiers:
      logistic_regression: {C: 1}
      knn: {k: [3, 7]} # several values are chosen among within each fit
      random_forest: {trees: 100}
      extra_trees: {trees: 100, depth: 10}
      decision_tree: {depth: 80, criterion: entropy}
      adaboost: {rounds: 100}
      lightgbm: {rounds: 100, depth: 1, leaves: 31}
      xgboost: {rounds: 80, depth: 8, rate: 0.05}
      rbf_svm: {C: 1}
      bagging: {trees: 50}

    # `bayes` searches each classifier's settings within every fit. It takes over 100 times as long.
    tuning: fixed

    lime: {seeds: 5, samples: 5000}

    # The paper's baseline. It needs `pip install ".[cnn]"`, and downloads its weights once.
    # cnn: mobilenet
