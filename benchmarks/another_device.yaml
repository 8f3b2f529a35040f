# Real scans of four sources, measured for benchmarks/another_device.py. Run it from a checkout.
studies:
  noor: {method: oct_layers, samples: ../shared/data/oct-noor/samples.csv}
  octdl: {method: oct_layers, samples: ../shared/data/oct-octdl/samples.csv}
  octa500: {method: octa_rings, fov_mm: 3, samples: ../shared/data/octa500-3mm/samples.csv}
  rossa: {method: octa_rings, fov_mm: 3, samples: ../shared/data/rossa/samples.csv}
