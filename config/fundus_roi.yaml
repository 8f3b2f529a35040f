# Drusen against healthy tissue. The values below are the defaults, unless they are commented out.
seed: 42
studies:
  drusen:
    method: fundus_roi
    samples: samples.csv   # sample, patient, path, mask; healthy_mask if you drew healthy regions too

    # For raw frames of a mosaic camera: the wavelength, or band number, of each pixel of a cell.
    # mosaic:
    #   - [596, 607, 630, 619]
    #   - [551, 562, 585, 573]
    #   - [505, 517, 539, 528]
    #   - [460, 471, 494, 483]

    min_area: 4            # pixels; smaller regions are left out
    levels: 8              # grey levels of the co-occurrence matrix
    distance: 1            # pixels between the two of a pair
    features: [paper, extended]
    classifiers: [decision_tree, naive_bayes, adaboost, random_forest]

    # The headline: one row for each region, split by patient.
    validation: {folds: 10}
    nested: {tuning_folds: 3, rounds: 100, trees: 100}

    # The paper's protocol: one row for each band of each region, split at random.
    published:
      train_percent: [80, 70, 60, 50]
      repeats: 30
      tuning_folds: 10     # for the tree's depth and AdaBoost's rounds
      rounds: 100          # at most
      trees: 500           # at most; chosen by out-of-bag error, as is the next
      features_per_split: [3, 7, 15]
      max_rows: 5000       # beyond this, a random part of the regions is used

    # apply: {new_clinic: new/samples.csv}   # score the regions of further masks

# With a second study of the same eyes from another camera:
# compare: [[drusen/lesion, drusen_spectral/lesion]]
