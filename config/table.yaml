# A classifier of your own columns. Every setting is explained in docs/methods/table.md.
seed: 42
studies:
  clinic:
    method: table
    samples: samples.csv                # one row for each eye, or for each patient
    inputs: [age, sex, hba1c, "rnfl_*"] # columns, by name or by pattern
    # categories: [centre_code]         # inputs whose numbers are only names

    tasks:
      referable:
        classes: {not_referable: [none, mild], referable: [moderate]}
        positive: referable
      grade:
        classes: [none, mild, moderate]
        ordered: true
    validation: {folds: 10}

    # The default.
    classifiers: [logistic_regression, random_forest, rbf_svm]
