# Both papers at their own sizes and grids. SR is Stratum-Roofline, SL is Stoch-Loopline.
# "Ours" marks a value that the paper leaves open. `all` threads is the machine's core count.

timing: { rounds: 5, least_seconds: 0.02 }

generated:
  # SR. Ours: uniform columns, the band's half-width, the power law's exponent and cap.
  uniform: { generator: uniform, rows: 120000, per_row: 32, seed: 1 }
  banded: { generator: banded, rows: 400000, per_row: 32, seed: 1 }
  power_law: { generator: power_law, rows: 400000, per_row: 32.075, seed: 1 }
  # SL. Ours: the near and far ranges, and the lognormal's sigma.
  clustered: { generator: clustered, rows: 200000, per_row: 16, seed: 777 }
  clustered_zipf: { generator: clustered, rows: 200000, per_row: 16, seed: 777, mode: zipf }
  clustered_120k: { generator: clustered, rows: 120000, per_row: 16, seed: 777 }
  clustered_120k_32: { generator: clustered, rows: 120000, per_row: 32, seed: 777 }
  # Ours: rising skew, and one matrix under two names, to compare same against same.
  skew_0: { generator: clustered, rows: 32000, per_row: 16, seed: 777 }
  skew_1: { generator: clustered, rows: 32000, per_row: 16, seed: 777, mode: zipf, sigma: 1 }
  skew_3: { generator: clustered, rows: 32000, per_row: 16, seed: 777, mode: zipf, sigma: 3 }
  skew_1_again: { generator: clustered, rows: 32000, per_row: 16, seed: 777, mode: zipf, sigma: 1 }
  # Ours: what finite elements, a badly numbered mesh, and pruned weights look like.
  mesh_3: { generator: mesh, rows: 46875, per_row: 81, seed: 1, unknowns: 3 }
  shuffled_mesh: { generator: mesh, rows: 216000, per_row: 19, seed: 1, numbering: random }
  pruned: { generator: wide, rows: 1024, per_row: 800, seed: 1, cols: 4096 }

experiments:
  # Stratum-Roofline: the native build on 48 threads.
  width:
    matrices: [uniform, user]
    n: [1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256]
    threads: [48, all]
    kernels:
      - reference
      - { kernel: prefetch, distance: 4 }
      - { kernel: tiled, tile: 16 }
      - { kernel: tiled_prefetch, tile: [16, 32], distance: 4 }
      - tuned

  threads:
    matrices: [uniform]
    n: 32 # ours
    threads: [1, 2, 4, 8, 12, 16, 24, 32, 48, all] # 12 is of the paper's Xeon curve
    kernels:
      - reference
      - { kernel: tiled_prefetch, tile: 32, distance: 4 }
      - { kernel: reference, build: portable, n: 64, threads: [1, 4, 16, 48, all] }
      - tuned

  tile:
    matrices: [uniform]
    n: [16, 64, 256] # ours
    threads: [48, all]
    kernels:
      - { kernel: tiled, tile: [8, 16, 32, 64] } # 64 is ours
      - { kernel: tiled_prefetch, tile: [8, 16, 32, 64], distance: 4 }
      - tuned

  prefetch_distance:
    matrices: [uniform]
    n: [16, 64, 256] # ours, as are distances above 4 and the hints
    threads: [48, all]
    kernels:
      - { kernel: prefetch, distance: [0, 4, 8, 16, 32], hint: [l1, l2, l3] }
      - { kernel: tiled_prefetch, tile: 32, distance: [0, 4, 8, 16, 32], hint: [l1, l2, l3] }
      - tuned

  strata:
    matrices:
      - banded # all its rows are in one stratum
      - power_law
      - power_law[1_7]
      - power_law[8_31]
      - power_law[32_127]
      - power_law[128_up]
    n: [1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256]
    threads: [1, 48, all]
    kernels:
      - reference
      - { kernel: tiled_prefetch, tile: 32, distance: 4 }
      - tuned

  simd:
    matrices: [uniform]
    n: 128
    threads: [48, all]
    kernels:
      - { kernel: reference, build: [native, novec] }
      - tuned

  seeds:
    matrices: [uniform]
    seeds: 4
    n: [1, 8, 16, 64, 128]
    threads: [48, all]
    repeatability: true
    figure: { series: [seed] }
    kernels:
      - reference
      - { kernel: tiled_prefetch, tile: 32, distance: 4 }
      - tuned

  # Stoch-Loopline: 32 threads, and arrays filled by one of them.
  root:
    matrices: [clustered, clustered_zipf]
    n: [4, 8, 16, 32, 64, 128]
    threads: [32, all]
    placement: serial
    build: strict
    kernels:
      - { kernel: v1, unroll: [4, 8] } # 4 is ours
      - { kernel: v3, unroll: [4, 8], window: 32 }
      - tuned

  kblocked:
    matrices: [clustered_120k]
    n: [8, 16, 32, 64, 128, 256]
    threads: [32, all]
    placement: serial
    kernels: [kblocked, tuned]

  validation:
    matrices: [clustered_120k]
    seeds: 3
    n: [1, 4, 16, 64, 256]
    threads: [1, 4, 16, 32, all]
    placement: serial
    build: strict
    kernels: [v1, tuned] # v1 is our choice
    figure: { series: [seed] }

  prefetch_ablation:
    matrices: [clustered]
    n: [32, 128, 512]
    threads: [32, all]
    placement: serial
    build: strict
    kernels:
      - { kernel: v1, distance: [0, 4] } # 4 is ours
      - tuned

  serial:
    matrices: [clustered]
    n: [32, 128] # ours
    threads: [1, 32, all]
    placement: serial
    kernels:
      - { kernel: v1, build: serial, threads: 1 }
      - { kernel: v1, build: strict }
      - tuned

  packing:
    matrices: [clustered_120k_32]
    n: [16, 32, 64, 128, 256] # ours
    threads: [32, all]
    placement: serial
    kernels: [packed, tuned]

  collapse: # SL defines the risk, and measures none
    matrices: [skew_0, skew_1, skew_3, skew_1_again]
    seeds: 4
    n: [8, 32, 128, 512] # X has 1 to 62 MiB
    threads: [1, 2, 4, 8, 16, 32, 48, all]
    kernels: [{ kernel: v1, split: [rows, entries] }, tuned]

  # In neither paper.
  placement:
    matrices: [uniform]
    n: [16, 64]
    placement: [first_touch, serial, interleave]
    binding: [close, spread]
    threads: [12, all] # the bindings differ only while cores are idle; 12 fill one A64FX group
    kernels: [reference, tuned]

  planner: # does the untuned plan find what timing finds? Its matrices are also simulated
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 4, 16, 64, 256]
    threads: [12, 24, all]
    kernels: [tuned, autotuned, reference, { kernel: tiled_prefetch, tile: 32 }, v1, v3]

  # The first paper's future work.
  reordering:
    matrices: [clustered, clustered_zipf, shuffled_mesh, user]
    n: [16, 64, 256]
    kernels: [{ kernel: fixed_format, format: [CSR, reordered CSR] }, tuned]

  formats:
    matrices: [uniform, banded, mesh_3, pruned, user]
    n: [1, 4, 16, 64, 256]
    kernels:
      - kernel: fixed_format
        format: [CSR, SELL with gathers, SELL, row-band COO, register tiles, blocked SELL]
      - tuned

  precision:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [16, 64, 128, 256]
    dtype: [float32, float16, bfloat16]
    kernels: [tuned]

  peers:
    matrices: [uniform, banded, power_law, clustered, user]
    n: [1, 4, 16, 64, 256]
    kernels: [scipy, mkl, aocl, graphblas, tuned, tuned_oneshot]
