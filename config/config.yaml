# The demo: six methods on generated eyes, which `make demo` writes to demo/.
# Grids and folds are cut down to finish in minutes. METHOD.yaml shows each at its paper's scale.
seed: 42
studies:
  amd_texture:
    method: octa_texture
    samples: demo/octa_texture/samples.csv
    tasks:
      healthy_vs_wet: {classes: [healthy, wet], positive: wet}
      dry_vs_wet: {classes: [dry, wet], positive: wet}
    covariates: [age, sex, site]
    validation: {folds: 5}
    descriptors:
      lbp_riu2: [[8, 2], [16, 4]]
      lbp: [[8, 2]]
      brief: [[5, 8]]
    apply:
      clinic_b: {samples: demo/octa_texture/clinic_b/samples.csv, same_patients: false}

  dr_rings:
    method: octa_rings
    samples: demo/octa_rings/samples.csv
    fov_mm: 3
    tasks:
      grade: {classes: [normal, mild, moderate], ordered: true}
      biomarkers: {classes: {normal: normal, dr: [mild, moderate]}, classify: false}
    covariates: [age, sex, site]
    validation: {folds: 4}

  macula_layers:
    method: oct_layers
    samples: demo/oct_layers/samples.csv
    tasks:
      diagnosis: {classes: [normal, AMD, DME]}
    covariates: [age]
    validation: {folds: 5}
    published: {repeats: 3}

  drusen_colour:
    method: fundus_roi
    samples: demo/fundus_roi/colour.csv
    validation: {folds: 4}
    nested: {rounds: 30, trees: 50}
    published: {repeats: 3, tuning_folds: 3, rounds: 30, trees: 60, max_rows: 2000}

  drusen_spectral:
    method: fundus_roi
    samples: demo/fundus_roi/spectral.csv
    mosaic: [[596, 607, 630, 619], [551, 562, 585, 573], [505, 517, 539, 528], [460, 471, 494, 483]]
    validation: {folds: 4}
    nested: {rounds: 30, trees: 50}
    published: {repeats: 3, tuning_folds: 3, rounds: 30, trees: 60, max_rows: 2000}

  cnv_leakage:
    method: fa_leakage
    samples: demo/fa_leakage/samples.csv
    fov_mm: 13

  fluid:
    method: lesion_finder
    samples: demo/lesion_finder/samples.csv
    modality: bscan
    tasks:
      oedema: {classes: [normal, DME], positive: DME}
    validation: {folds: 3}

compare: [[drusen_spectral/lesion, drusen_colour/lesion]]
