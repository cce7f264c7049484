# Every rule on tiny inputs: shows that the workflow runs. Its timings mean nothing.
extends: quick

timing: { rounds: 2, least_seconds: 0.0002, retake_budget: 0.1 }
calibration: tiny

generated:
  uniform: { rows: 2000 }
  banded: { rows: 4000 }
  power_law: { rows: 4000 }
  clustered: { rows: 2000 }
  clustered_zipf: { rows: 2000 }
  clustered_120k: { rows: 1200 }
  clustered_120k_32: { rows: 1200 }
  skew_1: { rows: 1200 }
  skew_1_again: { rows: 1200 }
  mesh_3: { rows: 375 }
  shuffled_mesh: { rows: 1000 }
  pruned: { rows: 32 }

experiments:
  width: { n: [1, 4, 16, 32, 128] }
  strata: { n: [1, 16] }
  seeds: { n: [1, 16], seeds: 2 }
  root: { n: [8, 32] }
  validation: { n: [16, 64], seeds: 2 }
  collapse: { matrices: [skew_1, skew_1_again], seeds: 1, n: [4, 16] }
  planner: { n: [1, 16] }
  reordering: { n: 64 }
  formats: { n: [1, 16] }
  precision: { n: 64 }
  peers: { n: [1, 16, 64] }
