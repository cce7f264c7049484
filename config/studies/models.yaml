# How well the models predict: times, the choice of a plan and of a kernel, and collapses.
# Add real matrices with `--config study=models matrices=PATH`.

timing: { rounds: 11, least_seconds: 0.005 }

generated:
  # At the papers' sizes.
  uniform: { generator: uniform, rows: 120000, per_row: 32, seed: 1 }
  banded: { generator: banded, rows: 400000, per_row: 32, seed: 1 }
  power_law: { generator: power_law, rows: 400000, per_row: 32.075, seed: 1 }
  clustered: { generator: clustered, rows: 200000, per_row: 16, seed: 777 }
  # Rising skew, and one matrix under two names, to compare same against same.
  skew_0: { generator: clustered, rows: 16000, per_row: 16, seed: 777 }
  skew_1: { generator: clustered, rows: 16000, per_row: 16, seed: 777, mode: zipf, sigma: 1 }
  skew_3: { generator: clustered, rows: 16000, per_row: 16, seed: 777, mode: zipf, sigma: 3 }
  skew_1_again: { generator: clustered, rows: 16000, per_row: 16, seed: 777, mode: zipf, sigma: 1 }

experiments:
  accuracy:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 4, 16, 64, 256]
    threads: [1, all]
    kernels: [reference, tuned]

  accuracy_float64:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 4, 16, 64, 256]
    threads: [1, all]
    dtype: float64
    kernels: [tuned]

  planner:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 4, 16, 64, 256]
    rounds: 7
    kernels: [tuned, autotuned, reference, { kernel: tiled_prefetch, tile: 32 }]

  choice:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [4, 16, 64, 256]
    rounds: 5
    kernels:
      - reference
      - { kernel: prefetch, distance: [4, 16] }
      - { kernel: tiled, tile: [16, 64] }
      - { kernel: tiled_prefetch, tile: [16, 32, 64] }
      - v1
      - v3
      - kblocked
      - packed

  collapse:
    matrices: [skew_0, skew_1, skew_3, skew_1_again]
    seeds: 5
    rounds: 7
    n: [8, 32, 128, 512] # X has 0.5, 2, 8 and 31 MiB
    threads: [1, 2, 4, 8, 16, 32, all]
    tail_seconds: 0.03
    kernels:
      - { kernel: v1, split: [rows, entries] }
      - tuned
