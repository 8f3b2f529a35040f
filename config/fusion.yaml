# One task over scans and clinical data of the same eyes. See docs/methods/fusion.md.
seed: 42
studies:
  # A source needs no task of its own. These two share a sheet, but each may have its own.
  layers:
    method: oct_layers
    samples: samples.csv
  clinic:
    method: table
    samples: samples.csv
    inputs: [age, sex, hba1c]

  all:
    method: fusion
    sources: [layers, clinic]      # matched by patient, eye and visit
    within_days: 14                # how far apart their dates may lie, if they give any
    tasks:
      grade:
        classes: [none, mild, moderate]
        ordered: true
    validation: {folds: 10}
    # apply:
    #   clinic_b: other.csv        # one sheet for all sources
    #   clinic_c: {sources: {layers: c/oct.csv, clinic: c/table.csv}}
