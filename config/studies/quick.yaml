# Every experiment of the papers on a smaller grid: minutes on two cores.
# What is not said here is as in paper.yaml.
extends: paper

timing: { rounds: 3, least_seconds: 0.005 }
calibration: quick

generated:
  uniform: { rows: 30000 }
  banded: { rows: 140000 } # 35 MiB before X and Y: more than most last-level caches
  power_law: { rows: 50000 }
  clustered: { rows: 30000 }
  clustered_zipf: { rows: 30000 }
  clustered_120k: { rows: 20000 }
  clustered_120k_32: { rows: 20000 }
  skew_0: { rows: 10000 }
  skew_1: { rows: 10000 }
  skew_3: { rows: 10000 }
  skew_1_again: { rows: 10000 }
  mesh_3: { rows: 10125 }
  shuffled_mesh: { rows: 64000 }
  pruned: { rows: 256 }

experiments:
  width: { n: [1, 4, 16, 32, 64, 128, 256], threads: all }
  threads: { n: 32 }
  tile: { n: [16, 64], threads: all }
  prefetch_distance: { n: [16, 64], threads: all }
  strata: { n: [1, 16, 64], threads: [1, all] }
  simd: { n: 128, threads: all }
  seeds: { n: [1, 16, 64], threads: all, rounds: 5 }
  root: { n: [4, 8, 32, 128], threads: all }
  kblocked: { n: [8, 16, 64, 128, 256], threads: all }
  validation: { n: [4, 16, 64, 256], threads: [1, all] }
  prefetch_ablation: { n: [32, 128], threads: all }
  serial: { n: [32, 128], threads: [1, all] }
  packing: { n: [16, 64, 256], threads: all }
  collapse: { seeds: 2, n: [8, 32, 128, 384], threads: [1, all] }
  placement: { n: 64, threads: all }
  planner: { matrices: [uniform, clustered, user], n: [1, 16, 64], threads: all }
  reordering: { matrices: [clustered, shuffled_mesh, user], n: [64, 256] }
  formats: { matrices: [mesh_3, pruned, user], n: [1, 16, 64] }
  precision: { matrices: [uniform, clustered, user], n: [64, 256] }
  peers: { matrices: [uniform, clustered, user], n: [1, 16, 64, 256], rounds: 5 }
