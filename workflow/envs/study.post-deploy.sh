#!/bin/bash
# Snakemake runs this from the checkout's root, once it has made the conda environment.
set -euo pipefail
python -m pip install --no-index --no-deps --no-build-isolation \
    --config-settings=build-dir="$CONDA_PREFIX/build" --editable .

# The wheel holds the library alone, so the study is imported from the checkout.
echo "$PWD/src" >"$(python -c 'import site; print(site.getsitepackages()[0])')/spmm_study.pth"
