# A study of each shape, for `snakemake --lint` and for the picture of the rules. Neither opens a
# scan, so the sheet names this very file.
studies:
  by_layer:
    method: octa_texture
    samples: samples.csv
    tasks: &tasks {t: {classes: [a, b], positive: b}}
    apply: {other: {samples: samples.csv, same_patients: true}}
  whole: {method: octa_rings, samples: samples.csv, tasks: *tasks}
  volumes: {method: oct_layers, samples: samples.csv, tasks: *tasks}
  both: {method: fusion, sources: [whole, volumes], tasks: *tasks}
