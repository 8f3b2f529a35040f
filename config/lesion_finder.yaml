# Trace lesions in a few scans, and have the rest outlined. Every setting is explained in
# docs/methods/lesion_finder.md. Masks may also be painted in `retinaflow review`.
seed: 42
studies:
  fluid:
    method: lesion_finder
    # bscan (B-scans or OCT volumes), fundus (photographs or cubes), or plain (any other picture)
    modality: bscan
    samples: samples.csv

    # To compare the lesions of two groups, as well as outlining them:
    # tasks:
    #   treated: {classes: [sham, treated], positive: treated}

    # For B-scans whose file and row give no spacing. Without one, areas are in pixels.
    # axial_um: 3.87
    # lateral_um: 11.3
    # bscan_um: 120

    # For fundus and plain.
    # fov_mm: 13                      # the retina that the picture's whole width spans
    # width: 1024                     # cells across the working grid

    validation: {folds: 5}
