# The library against the other libraries that Python can call, on all cores.
# Add real matrices with `--config study=peers matrices=PATH`.

timing: { rounds: 5, least_seconds: 0.005, tail_seconds: 0 }

generated: # at the papers' sizes
  uniform: { generator: uniform, rows: 120000, per_row: 32, seed: 1 }
  banded: { generator: banded, rows: 400000, per_row: 32, seed: 1 }
  power_law: { generator: power_law, rows: 400000, per_row: 32.075, seed: 1 }
  clustered: { generator: clustered, rows: 200000, per_row: 16, seed: 777 }

experiments:
  peers:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 2, 4, 8, 16, 32, 64, 128, 256]
    kernels: [scipy, mkl, aocl, graphblas, tuned, tuned_oneshot]

  peers_odd: # is there a cliff between the powers of two?
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 50, 64, 100, 128, 200, 256]
    kernels: [tuned]

  peers_float64:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 16, 128]
    dtype: float64
    kernels: [scipy, mkl, aocl, tuned]
