# Every key in config/README.md of 6e729e1. That release accepts it: never edit it to suit another.
study: smoke
platform: [laptop]
matrices: [web.mtx]
redraw: false
collapse_threshold: 0.2
suitesparse: { url: "https://example.org/MM", cache: downloads }

platforms:
  laptop: {}
  node: { partition: p, cores: 48, memory_gib: 28, modules: [gcc], isa: sve, compiler: gcc }

timing: { rounds: 2, least_seconds: 0.001, tail_seconds: 0.001, batch_gib: 1 }
calibration: quick

generated:
  narrow: { generator: banded, rows: 500, per_row: 16, seed: 1, half_width: 64 }
  even: { generator: uniform, rows: 500, per_row: 16, seed: 1 }
  skewed: { generator: power_law, rows: 500, per_row: 16, seed: 1, exponent: 2, cap: 400 }
  near:
    generator: clustered
    rows: 500
    per_row: 16
    seed: 1
    mode: zipf
    sigma: 1
    near_share: 0.8
    near: 64
    far: 200

experiments:
  seeds: null
  my_tiles:
    matrices: [narrow, even, near, user]
    n: [16, 64]
    threads: [1, all]
    placement: [first_touch, serial, interleave]
    binding: [close, spread]
    kernels:
      - reference
      - { kernel: tiled_prefetch, tile: [16, 32], distance: 8, hint: [l1, l2, l3] }
      - { kernel: reference, build: [native, strict, novec, portable], n: 64, split: entries }
      - { kernel: v3, build: serial, threads: 1, unroll: 4, window: 8 }
      - { kernel: kblocked, block: 100 }
      - tuned
  my_peers:
    matrices: ["skewed[1_7]", "skewed[8_31]", "skewed[32_127]", "skewed[128_up]"]
    n: 4
    dtype: [float32, float64]
    kernels: [tuned, tuned_oneshot, scipy, mkl, aocl, graphblas]
  my_seeds:
    matrices: [even]
    n: 4
    kernels: [tuned]
    seeds: 2
    dense_seed: 5
    repeatability: true
    rounds: 3
    least_seconds: 0.002
    tail_seconds: 0.002
