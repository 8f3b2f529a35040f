# OCTA texture at the paper's scale: four layers, 37,800 candidates for each task.
# Every key below `tasks` shows its default, and can be left out.
seed: 42
studies:
  amd: # results go to results/amd/
    method: octa_texture
    samples: samples.csv # one row for each image: sample, patient, label, layer, path

    tasks:
      healthy_vs_wet:
        classes: [healthy, wet]
        positive: wet
      dry_vs_wet:
        classes: [dry, wet]
        positive: wet
      cnv:
        classes: {no_cnv: [dry], cnv: [wet, secondary_cnv]}
        positive: cnv

    covariates: [] # such as [age, sex, site]: the report tests what they explain alone
    validation: {folds: 10, repeats: 1}

    descriptors: # a family that is left out is not run
      lbp_riu2: [[4, 1], [8, 2], [12, 3], [16, 4]] # [points, radius in pixels]
      lbp: [[4, 1], [8, 2], [12, 3], [16, 4]] # 16 points make 65,536 bins, the slowest part
      brief: [[4, 4], [5, 8], [6, 12], [7, 16]] # [patch size in pixels, pairs]
    brief_threshold: {sigmas: 3, blur_px: 0.35}

    variants: [whole, pca]
    pca_variance: 0.95

    classifiers:
      k: [1, 3, 5, 7, 9] # nearest neighbours; [] leaves them out
      metrics: [euclidean, manhattan, chebyshev]
      C: [0.1, 1, 5, 10, 50, 100] # support vector machines; [] leaves them out
      kernels: [linear, rbf, poly]
      gamma: [0.00001, 0.0001, 0.001, 0.01, 0.1, 1] # of rbf
      degree: [2, 3, 4, 5, 6, 7, 8, 9] # of poly
