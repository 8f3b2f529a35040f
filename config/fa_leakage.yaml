# Leakage in fluorescein angiograms, at the paper's settings.
# Every key below `fov_mm` shows its default, and can be left out.
seed: 42
studies:
  cnv: # results go to results/cnv/
    method: fa_leakage
    # One row for each frame: sample, patient, time_s, path. Put a `mask` on the row of the frame
    # it was drawn on, and a later visit's `baseline`. Without masks the frames are only registered.
    samples: samples.csv
    # fov_mm: 20 # the retina that the picture's whole width spans; gives areas in mm²

    validation: {folds: 50} # with no more patients than this, one is left out at a time
    features: [paper] # [paper, extended] adds late growth, to tell a leak from a stain

    width: 512 # px; wider frames are shrunk to this, and results are in the input's pixels
    phases_s: [30, 60, 150, 300] # the bounds between five phases

    boosting:
      rounds: 8
      smoothing: 0.1
      look_alikes: true # also train on the brightest background, such as the disc

    outline:
      lesion_seed: 0.9 # at most: training may lower it, if `look_alikes` is on
      background_seed: 0.1
      min_seed_px: 40 # smaller specks of seeds are noise; at a width of 512
      beta: 90 # how firmly an edge stops the random walk
