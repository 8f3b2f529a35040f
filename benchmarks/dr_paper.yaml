studies:
  dr:
    method: octa_rings
    samples: ../shared/data/octa500-3mm/Text labels.xlsx
    columns: {sample: ID, patient: ID, label: Disease, eye: OS/OD}
    path: "{layer}/{sample}.png"
    fov_mm: 3
    covariates: [age, sex]
    tasks:
      dr: {classes: [NORMAL, DR], classify: false}
