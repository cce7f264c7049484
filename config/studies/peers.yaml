# The library against the other libraries that Python can call, on all cores.
# Add real matrices with `--config study=peers matrices=PATH`.

timing: { rounds: 5, least_seconds: 0.005, tail_seconds: 0 }

generated: # at the papers' sizes
  uniform: { generator: uniform, rows: 120000, per_row: 32, seed: 1 }
  banded: { generator: banded, rows: 400000, per_row: 32, seed: 1 }
  power_law: { generator: power_law, rows: 400000, per_row: 32.075, seed: 1 }
  clustered: { generator: clustered, rows: 200000, per_row: 16, seed: 777 }
  # Kinds that are hard to win on.
  mesh_3: { generator: mesh, rows: 46875, per_row: 81, seed: 1, unknowns: 3 }
  tiny: { generator: banded, rows: 4000, per_row: 3, seed: 1, half_width: 64 }
  short_rows: { generator: banded, rows: 100000, per_row: 5, seed: 1 }
  wide: { generator: wide, rows: 400, per_row: 1500, seed: 1, cols: 60000 }

experiments:
  peers:
    matrices: [uniform, banded, power_law, clustered, mesh_3, tiny, short_rows, wide, user]
    n: [1, 2, 4, 8, 16, 32, 47, 64, 128, 130, 256]
    kernels: [scipy, mkl, aocl, graphblas, tuned, tuned_oneshot]

  peers_odd: # is there a cliff between the powers of two?
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 2, 3, 4, 7, 8, 12, 16, 24, 32, 50, 64, 100, 128, 200, 256]
    kernels: [tuned]

  peers_float64:
    matrices: [uniform, banded, power_law, clustered, mesh_3, tiny, short_rows, wide, user]
    n: [1, 16, 128]
    dtype: float64
    kernels: [scipy, mkl, aocl, tuned]
