# conda env create -f envs/environment.yaml && conda activate retinaflow && pip install .
name: retinaflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
  - pip
  - charset-normalizer >=3.4
  - filelock >=3.15
  - imagecodecs >=2026.3.6
  - jinja2 >=3.1
  - lightgbm >=4.5
  - matplotlib-base >=3.9
  - natsort >=8.4
  - nibabel >=5.3
  - numba >=0.62,<0.69
  - numpy >=2.1
  - optuna >=4.0
  - pandas >=3.0
  - pillow >=11.3
  - psutil >=5.9
  - pyarrow >=18.0
  - pydantic >=2.9
  - pydicom >=3.0.1
  - pyyaml >=6.0
  - rich >=13.9
  - scikit-image >=0.25
  - scikit-learn >=1.8
  - scipy >=1.14
  - tifffile >=2026.3.3
  - typer >=0.15
  - typing_extensions >=4.12
  - pip:
      - opencv-python-headless>=4.10
      - python-calamine>=0.12
      - roifile>=2024.9
      - snakemake>=9.27,<9.28
