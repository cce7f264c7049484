# Does it pay to add several rows of X to Y at once? docs/own-study.md walks through this study.
# Paths are relative to this file.

timing: { rounds: 7, least_seconds: 0.005 }
calibration: quick
counters: [a64fx, x86, software]

matrices:
  ring: ring.mtx

generated:
  band: { generator: banded, rows: 20000, per_row: 24, seed: 1, half_width: 256 }

kernels:
  fused:
    source: fused.c
    knobs: { entries: [2, 4] }
  pairs: pairs.pyx

builds:
  unrolled: { extends: native, flags: -funroll-loops }

experiments:
  fusing:
    matrices: [ring, band]
    n: [16, 64, 128]
    kernels:
      - reference
      - { kernel: fused, entries: [2, 4], build: [native, unrolled] }
      - pairs
      - tuned
    figure: { x: n, panels: matrix }
