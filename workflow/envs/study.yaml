# For `--sdm conda`. study.post-deploy.sh installs the checkout into it.
channels:
  - conda-forge
dependencies:
  - python =3.11
  - pip
  - c-compiler
  - cython >=3.0
  - meson-python >=0.16
  - ninja
  - pkg-config # or meson's check of Cython finds the system's Python
  - ml_dtypes
  - numpy >=2
  - scipy >=1.15
  - jinja2
  - jsonschema
  - matplotlib-base >=3.9
  - pandas >=2.2
  - pyyaml
