# Every number that the two papers claim, and the measurement that tests it. They are claims to
# test, never targets. docs/papers.md explains the fields, the formulas and the verdicts.
# Where a paper states a trend and no ratio, the claim compares our ratio with 1.

machines: # recognised by these words in the CPU's name
  fx700: A64FX
  xeon: Gold 6142

papers: # how each paper measures; a series may say otherwise
  SR: { statistic: median, build: native, placement: first_touch, threads: 48 }
  SL: { statistic: mean, build: strict, placement: serial, threads: 32 }

# A series is the points that test a claim. `rows` and `n` are the paper's size and widths.
series:
  reference: &width
    paper: SR
    experiment: width
    matrix: uniform
    rows: 120000
    kernel: reference
    n: [1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256]
  tile_16: { <<: *width, kernel: tiled_prefetch, tile: 16, distance: 4 }
  tile_32: { <<: *width, kernel: tiled_prefetch, tile: 32, distance: 4 }
  banded: &strata
    <<: *width
    experiment: strata
    matrix: banded
    rows: 400000
    kernel: [reference, tiled_prefetch] # the paper does not say which; the faster counts
  power_law: { <<: *strata, matrix: power_law }
  scaling_reference: &threads { <<: *width, experiment: threads, n: [32] }
  scaling_tiled: { <<: *threads, kernel: tiled_prefetch, tile: 32 }
  scaling_portable: { <<: *threads, build: portable, n: [64] }
  vectorised: &simd { <<: *width, experiment: simd, n: [128] }
  not_vectorised: { <<: *simd, build: novec }
  seeds:
    <<: *width
    experiment: seeds
    kernel: [reference, tiled_prefetch]
    n: [1, 8, 16, 64, 128]

  root:
    paper: SL
    experiment: root
    matrix: [clustered, clustered_zipf]
    rows: 200000
    kernel: [v1, v3]
    unroll: 8
    n: [4, 8, 16, 32, 64, 128]
  validation: &validation
    paper: SL
    experiment: validation
    matrix: clustered_120k
    rows: 120000
    kernel: v1
    statistic: best
    n: [1, 4, 16, 64, 256]
  kblocked:
    <<: *validation
    experiment: kblocked
    kernel: kblocked
    build: native
    n: [8, 16, 32, 64, 128, 256]
  with_prefetch: &ablation
    paper: SL
    experiment: prefetch_ablation
    matrix: clustered
    rows: 200000
    kernel: v1
    distance: 4
    n: [32, 128, 512]
  without_prefetch: { <<: *ablation, distance: 0 }
  packed:
    paper: SL
    experiment: packing
    matrix: clustered_120k_32
    rows: 120000
    kernel: packed
    build: native
    n: [16, 32, 64, 128, 256]

tolerance: 0.15 # of the published value, where a claim states none
rounding: 0.02 # how far a paper's numbers may differ from each other and still agree

claims: # a name begins with its paper
  # SR 3.5 and 4.2: calibration
  sr_triad:
    says: One thread's triad
    published: 20.91
    unit: GB/s
    measure: probe('triad', 1)
    needs: fx700
  sr_fma_peak:
    says: The in-register FMA peak
    published: 1869.66
    unit: GFLOP/s
    measure: probe('fma_peak', 48)
    needs: fx700
  sr_bandwidth:
    says: The memory ceiling
    published: 235.42
    unit: GB/s
    measure: probe('bandwidth', 48)
    needs: fx700

  # SR 4.2: the model. SR does not give its byte count, and the one we recovered cannot refute it.
  sr_banded_predicted:
    says: The model's peak for the banded matrix, by the byte count that we recovered
    published: 81.55
    unit: GFLOP/s
    measure: max(predicted(banded))
    needs: fx700
  sr_power_law_predicted:
    says: The model's peak for the power-law matrix, by the byte count that we recovered
    published: 22.45
    unit: GFLOP/s
    measure: max(predicted(power_law))
    needs: fx700
  sr_banded_peak:
    says: The measured peak on the banded matrix
    published: 81.55
    unit: GFLOP/s
    measure: max(gflops(banded))
    needs: fx700
  sr_banded_bandwidth:
    says: Bandwidth at the banded matrix's peak
    published: 135.88
    unit: GB/s
    measure: at_peak(gbytes(banded), gflops(banded))
    needs: fx700
  sr_power_law_peak:
    says: The measured peak on the power-law matrix
    published: 22.45
    unit: GFLOP/s
    measure: max(gflops(power_law))
    needs: fx700
  sr_power_law_bandwidth:
    says: Bandwidth at the power-law matrix's peak
    published: 135.88
    unit: GB/s
    measure: at_peak(gbytes(power_law), gflops(power_law))
    needs: fx700
  sr_banded_single:
    says: The banded matrix's "single-row" rate, read as one thread's peak
    published: 2.95
    unit: GFLOP/s
    measure: max(gflops(banded, threads=1))
    needs: fx700
  sr_power_law_single:
    says: The power-law matrix's "single-row" rate, read as one thread's peak
    published: 2.26
    unit: GFLOP/s
    measure: max(gflops(power_law, threads=1))
    needs: fx700
  sr_banded_mean_speedup:
    says: Mean speed-up over one thread on the banded matrix
    published: 19.93
    unit: times
    measure: mean(gflops(banded) / gflops(banded, threads=1))
    needs: threads
  sr_banded_max_speedup:
    says: Largest speed-up over one thread on the banded matrix
    published: 32.67
    unit: times
    measure: max(gflops(banded) / gflops(banded, threads=1))
    needs: threads
  sr_stratum_mix:
    says: The mix of strata matters; the banded matrix's peak over the power-law matrix's
    published: 1
    unit: times
    measure: sr_banded_peak / sr_power_law_peak
    test: above
  sr_model_error:
    says: The model's largest relative error on the two peaks, by the byte count that we recovered
    published: 0.0
    unit: ratio
    measure: max(abs(sr_banded_predicted / sr_banded_peak - 1), abs(sr_power_law_predicted / sr_power_law_peak - 1))
    tolerance: 0.05
  sr_envelope:
    says: The reference kernel's peak closely matches the banded prediction
    published: 1
    unit: ratio
    measure: sr_reference_n128 / sr_banded_predicted
    tolerance: 0.1

  # SR 4.2 and figure 1: across widths
  sr_reference_n1:
    says: The reference kernel at n = 1
    published: 3.771
    unit: GFLOP/s
    measure: gflops(reference, n=1)
    needs: fx700
  sr_reference_n2:
    says: The reference kernel at n = 2
    published: 7.331
    unit: GFLOP/s
    measure: gflops(reference, n=2)
    needs: fx700
  sr_reference_n4:
    says: The reference kernel at n = 4
    published: 14.005
    unit: GFLOP/s
    measure: gflops(reference, n=4)
    needs: fx700
  sr_reference_n8:
    says: The reference kernel at n = 8
    published: 27.634
    unit: GFLOP/s
    measure: gflops(reference, n=8)
    needs: fx700
  sr_reference_n16:
    says: The reference kernel at n = 16
    published: 48.417
    unit: GFLOP/s
    measure: gflops(reference, n=16)
    needs: fx700
  sr_reference_n128:
    says: The reference kernel at n = 128
    published: 79.995
    unit: GFLOP/s
    measure: gflops(reference, n=128)
    needs: fx700
  sr_reference_n256:
    says: The reference kernel at n = 256
    published: 71.06
    unit: GFLOP/s
    measure: gflops(reference, n=256)
    needs: fx700
  sr_reference_bandwidth:
    says: The reference kernel's bandwidth at n = 128
    published: 167.5
    unit: GB/s
    measure: gbytes(reference, n=128)
    needs: fx700
    implied:
      value: sr_reference_n128 * sr_bytes_per_flop(32, 128)
      source: the GFLOP/s of the same run and the paper's byte count
  sr_reference_cliff:
    says: The reference kernel gains with width; its rate at n = 16 over n = 1
    published: 1
    unit: times
    measure: sr_reference_n16 / sr_reference_n1
    test: above
  sr_reference_peak_width:
    says: The reference kernel peaks at n = 128
    published: 1
    unit: share of the peak
    measure: gflops(reference, n=128) / max(gflops(reference))
    test: at_least
    tolerance: 0.03
    aside:
      says: The peak lies at n =
      measure: argmax(gflops(reference))
  sr_tiled_n1:
    says: The prefetching kernel with tile 16 at n = 1
    published: 58.665
    unit: GFLOP/s
    measure: gflops(tile_16, n=1)
    needs: fx700
  sr_tiled_n2:
    says: The prefetching kernel with tile 16 at n = 2
    published: 58.318
    unit: GFLOP/s
    measure: gflops(tile_16, n=2)
    needs: fx700
  sr_tiled_n4:
    says: The prefetching kernel with tile 16 at n = 4
    published: 59.884
    unit: GFLOP/s
    measure: gflops(tile_16, n=4)
    needs: fx700
  sr_tiled_n8:
    says: The prefetching kernel with tile 16 at n = 8
    published: 57.767
    unit: GFLOP/s
    measure: gflops(tile_16, n=8)
    needs: fx700
  sr_tiled_n16:
    says: The prefetching kernel with tile 16 at n = 16
    published: 58.911
    unit: GFLOP/s
    measure: gflops(tile_16, n=16)
    needs: fx700
  sr_flat:
    says: Tile 16 with prefetching is flat; its slowest over its fastest from n = 1 to 16
    published: 1
    unit: ratio
    measure: min(gflops(tile_16, n=[1, 2, 4, 8, 16])) / max(gflops(tile_16, n=[1, 2, 4, 8, 16]))
    test: at_least
    tolerance: 0.2 # the usual 15%, and the 3.5% that the paper's own range spans
  sr_robustness_n1:
    says: The gain of tile 16 with prefetching over the reference at n = 1
    published: 15.6
    unit: times
    derived: sr_tiled_n1 / sr_reference_n1
    aside:
      says: Counting the padded tile of 16 as work would give
      measure: sr_robustness_n1 * 16
  sr_robustness_n4:
    says: The gain of tile 16 with prefetching over the reference at n = 4
    published: 4.28
    unit: times
    derived: sr_tiled_n4 / sr_reference_n4
    aside:
      says: Counting the padded tile of 16 as work would give
      measure: sr_robustness_n4 * 16 / 4
  sr_tile_32:
    says: The prefetching kernel with tile 32 at n = 32
    published: 68.527
    unit: GFLOP/s
    measure: gflops(tile_32, n=32)
    needs: fx700
  sr_tile_32_bandwidth:
    says: The bandwidth of tile 32 at n = 32
    published: 150.0
    unit: GB/s
    measure: gbytes(tile_32, n=32)
    needs: fx700
    implied:
      value: sr_tile_32 * sr_bytes_per_flop(32, 32)
      source: the GFLOP/s of the same run and the paper's byte count

  # SR 4.2 and figure 2: strong scaling
  sr_reference_t1:
    says: The reference kernel on 1 thread
    published: 1.882
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=1)
    needs: fx700
  sr_reference_t48:
    says: The reference kernel on 48 threads
    published: 67.455
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=48)
    needs: fx700
  sr_reference_efficiency:
    says: The reference kernel's parallel efficiency on 48 threads
    published: 74.7
    unit: percent
    derived: 100 * sr_reference_t48 / sr_reference_t1 / threads(scaling_reference)
    needs: threads
  sr_tiled_t1:
    says: The prefetching kernel on 1 thread
    published: 1.678
    unit: GFLOP/s
    measure: gflops(scaling_tiled, n=32, threads=1)
    needs: fx700
  sr_tiled_t48:
    says: The prefetching kernel on 48 threads
    published: 63.483
    unit: GFLOP/s
    measure: gflops(scaling_tiled, n=32, threads=48)
    needs: fx700
  sr_tiled_efficiency:
    says: The prefetching kernel's parallel efficiency on 48 threads
    published: 78.8
    unit: percent
    derived: 100 * sr_tiled_t48 / sr_tiled_t1 / threads(scaling_tiled)
    needs: threads
  sr_portable_t1:
    says: The portable build on 1 thread
    published: 0.621
    unit: GFLOP/s
    measure: gflops(scaling_portable, n=64, threads=1)
    needs: fx700
  sr_portable_t4:
    says: The portable build on 4 threads
    published: 2.045
    unit: GFLOP/s
    measure: gflops(scaling_portable, n=64, threads=4)
    needs: fx700
  sr_portable_t16:
    says: The portable build on 16 threads
    published: 4.692
    unit: GFLOP/s
    measure: gflops(scaling_portable, n=64, threads=16)
    needs: fx700
  sr_portable_t48:
    says: The portable build on 48 threads
    published: 6.401
    unit: GFLOP/s
    measure: gflops(scaling_portable, n=64, threads=48)
    needs: fx700
  sr_portable_efficiency:
    says: The portable build's parallel efficiency on 48 threads
    published: 21.5
    unit: percent
    derived: 100 * sr_portable_t48 / sr_portable_t1 / threads(scaling_portable)
    needs: threads
  sr_xeon_t1:
    says: The Xeon on 1 thread
    published: 0.258
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=1)
    needs: xeon
  sr_xeon_t12:
    says: The Xeon on 12 threads
    published: 2.01
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=12)
    needs: xeon
  sr_xeon_t24:
    says: The Xeon on 24 threads
    published: 3.88
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=24)
    needs: xeon
  sr_xeon_t48:
    says: The Xeon on 48 threads
    published: 6.04
    unit: GFLOP/s
    measure: gflops(scaling_reference, n=32, threads=48)
    needs: xeon
  sr_xeon_efficiency:
    says: The Xeon's parallel efficiency on 48 threads
    published: 49
    unit: percent
    derived: 100 * sr_xeon_t48 / sr_xeon_t1 / threads(scaling_reference)
    needs: xeon
  sr_xeon_speedup:
    says: The Xeon's speed-up on 48 threads
    published: 23.5
    unit: times
    derived: sr_xeon_t48 / sr_xeon_t1
    needs: xeon

  # SR 4.2: without SIMD
  sr_simd:
    says: The vectorised reference kernel at n = 128
    published: 80.33
    unit: GFLOP/s
    measure: gflops(vectorised, n=128)
    needs: fx700
  sr_simd_bandwidth:
    says: The vectorised reference kernel's bandwidth
    published: 168.24
    unit: GB/s
    measure: gbytes(vectorised, n=128)
    needs: fx700
    implied:
      value: sr_simd * sr_bytes_per_flop(32, 128)
      source: the GFLOP/s of the same run and the paper's byte count
  sr_novec:
    says: The reference kernel at n = 128, not vectorised
    published: 22.0
    unit: GFLOP/s
    measure: gflops(not_vectorised, n=128)
    needs: fx700
  sr_simd_slowdown:
    says: The slow-down without SIMD
    published: 4.18
    unit: times
    derived: sr_simd / sr_novec
  sr_simd_loss:
    says: The throughput lost without SIMD
    published: 76
    unit: percent
    measure: 100 * (1 - sr_novec / sr_simd) # 76% is 4.18x again, whose error counts once, above
    tolerance: 0.05 # as wide as 15% of the slow-down
  sr_simd_instructions:
    says: Vector instructions in the vectorised build
    published: 8
    unit: instructions
    measure: vector_instructions('native')
    needs: fx700
  sr_novec_instructions:
    says: Vector instructions in the build that is not vectorised
    published: 0
    unit: instructions
    measure: vector_instructions('novec')
    tolerance: 0

  # SR 3.6 and 4.2: reproducibility
  sr_checksum:
    says: The checksum is the same to 6 figures in every repetition
    published: 0
    unit: relative spread
    measure: worst(seeds, 'checksum_spread')
    tolerance: 1.0e-6
  sr_seed_cv:
    says: The largest coefficient of variation over seeds
    published: 1.02
    unit: percent
    measure: 100 * max(seed_cv(seeds, kernel='reference', n=[16, 64, 128]))
    test: at_most
  sr_exact:
    says: The largest difference from the serial reference
    published: 0
    unit: absolute
    measure: worst(seeds, 'reference_difference')
    tolerance: 0

  # SL 4.2 and figure 1: the K-blocked kernel
  sl_kblocked_peak:
    says: The K-blocked kernel's peak
    published: 23.823
    unit: GFLOP/s
    measure: max(gflops(kblocked))
    needs: fx700
  sl_kblocked_bandwidth:
    says: The K-blocked kernel's peak bandwidth
    published: 58.299
    unit: GB/s
    measure: max(gbytes(kblocked))
    needs: fx700
  sl_kblocked_peak_width:
    says: The K-blocked kernel's throughput peaks at n = 128
    published: 1
    unit: share of the peak
    measure: gflops(kblocked, n=128) / max(gflops(kblocked))
    test: at_least
    tolerance: 0.03
    aside:
      says: The peak lies at n =
      measure: argmax(gflops(kblocked))
  sl_kblocked_bandwidth_width:
    says: The K-blocked kernel's bandwidth peaks at n = 16
    published: 1
    unit: share of the peak
    measure: gbytes(kblocked, n=16) / max(gbytes(kblocked))
    test: at_least
    tolerance: 0.03
    aside:
      says: The peak lies at n =
      measure: argmax(gbytes(kblocked))
  sl_distinct_peaks:
    says: The K-blocked kernel's throughput and bandwidth peak at different widths
    published: 1
    unit: (1 is true)
    measure: argmax(gflops(kblocked)) != argmax(gbytes(kblocked))
    tolerance: 0

  # SL 4.2: the root sweep
  sl_root_best:
    says: The root sweep's best
    published: 15.913
    unit: GFLOP/s
    measure: max(gflops(root))
    needs: fx700
  sl_root_bandwidth:
    says: Bandwidth at the root sweep's best
    published: 43.761
    unit: GB/s
    measure: at_peak(gbytes(root), gflops(root))
    needs: fx700
    implied:
      value: sl_root_best * sl_bytes_per_flop(16, 8)
      source: the GFLOP/s of the same run and the paper's byte count
  sl_root_width:
    says: The root sweep is at its best at n = 8
    published: 1
    unit: share of the peak
    measure: gflops(root, n=8) / max(gflops(root))
    test: at_least
    tolerance: 0.03
    aside:
      says: The peak lies at n =
      measure: argmax(gflops(root))
  sl_root_winner:
    says: The root sweep's best is v1 on rows of equal length
    published: 1
    unit: share of the peak
    measure: max(gflops(root, kernel='v1', matrix='clustered')) / max(gflops(root))
    test: at_least
    tolerance: 0.03

  # SL abstract, 4.2 and figure 2: the validation sweep
  sl_validation_best:
    says: The validation sweep at n = 16, its best
    published: 26.220541
    unit: GFLOP/s
    measure: gflops(validation, n=16)
    needs: fx700
  sl_validation_bandwidth:
    says: The bandwidth of the validation sweep's best run
    published: 65.551353
    unit: GB/s
    measure: gbytes(validation, n=16)
    needs: fx700
    implied:
      value: sl_validation_best * sl_bytes_per_flop(16, 16)
      source: the GFLOP/s of the same run and the paper's byte count
  sl_validation_seconds:
    says: The time of the validation sweep's best run
    published: 0.002343201
    unit: seconds
    measure: seconds(validation, n=16)
    needs: fx700
    implied:
      value: 2 * 120000 * 16 * 16 / sl_validation_best / 1e9
      source: its flops and its rate
  sl_validation_width:
    says: The validation sweep is at its best at n = 16
    published: 1
    unit: share of the peak
    measure: gflops(validation, n=16) / max(gflops(validation))
    test: at_least
    tolerance: 0.03
    aside:
      says: The peak lies at n =
      measure: argmax(gflops(validation))
  # The abstract's "up to" gives two maxima, which need not come from one run.
  sl_headline:
    says: The highest throughput of any sweep
    published: 26.22
    unit: GFLOP/s
    measure: max(gflops(root), gflops(kblocked), gflops(validation), gflops(packed))
    needs: fx700
  sl_highest_bandwidth:
    says: The highest bandwidth of any sweep
    published: 105.177
    unit: GB/s
    measure: max(gbytes(root), gbytes(kblocked), gbytes(validation), gbytes(packed))
    needs: fx700
  sl_wide:
    says: The validation sweep from n = 64 to 256
    published: 18.3
    unit: GFLOP/s
    measure: mean(gflops(validation, n=[64, 256]))
    needs: fx700
  sl_wide_bandwidth:
    says: The validation sweep's bandwidth from n = 64 to 256 ("41-42")
    published: 41.5
    unit: GB/s
    measure: mean(gbytes(validation, n=[64, 256]))
    needs: fx700
  sl_collapse:
    says: Throughput collapses from n = 16 to n = 64 and more
    published: 1
    unit: ratio
    measure: sl_wide / sl_validation_best
    test: below

  # SL 4.2 and figure 3: prefetching
  sl_on_n32:
    says: v1 with prefetching at n = 32
    published: 21.16
    unit: GFLOP/s
    measure: gflops(with_prefetch, n=32)
    needs: fx700
  sl_on_n32_bandwidth:
    says: v1's bandwidth with prefetching at n = 32
    published: 50.26
    unit: GB/s
    measure: gbytes(with_prefetch, n=32)
    needs: fx700
  sl_off_n32:
    says: v1 without prefetching at n = 32
    published: 16.68
    unit: GFLOP/s
    measure: gflops(without_prefetch, n=32)
    needs: fx700
  sl_off_n32_bandwidth:
    says: v1's bandwidth without prefetching at n = 32
    published: 39.62
    unit: GB/s
    measure: gbytes(without_prefetch, n=32)
    needs: fx700
  sl_on_n128:
    says: v1 with prefetching at n = 128
    published: 16.07
    unit: GFLOP/s
    measure: gflops(with_prefetch, n=128)
    needs: fx700
  sl_on_n128_bandwidth:
    says: v1's bandwidth with prefetching at n = 128
    published: 36.66
    unit: GB/s
    measure: gbytes(with_prefetch, n=128)
    needs: fx700
  sl_off_n128:
    says: v1 without prefetching at n = 128
    published: 12.48
    unit: GFLOP/s
    measure: gflops(without_prefetch, n=128)
    needs: fx700
  sl_off_n128_bandwidth:
    says: v1's bandwidth without prefetching at n = 128
    published: 28.46
    unit: GB/s
    measure: gbytes(without_prefetch, n=128)
    needs: fx700
  sl_on_n512:
    says: v1 with prefetching at n = 512
    published: 20.86
    unit: GFLOP/s
    measure: gflops(with_prefetch, n=512)
    needs: fx700
  sl_on_n512_bandwidth:
    says: v1's bandwidth with prefetching at n = 512
    published: 47.09
    unit: GB/s
    measure: gbytes(with_prefetch, n=512)
    needs: fx700
  sl_off_n512:
    says: v1 without prefetching at n = 512
    published: 18.33
    unit: GFLOP/s
    measure: gflops(without_prefetch, n=512)
    needs: fx700
  sl_off_n512_bandwidth:
    says: v1's bandwidth without prefetching at n = 512
    published: 41.39
    unit: GB/s
    measure: gbytes(without_prefetch, n=512)
    needs: fx700
  sl_prefetch_gain:
    says: The mean gain from prefetching
    published: 3.53
    unit: GFLOP/s
    derived: mean(sl_on_n32 - sl_off_n32, sl_on_n128 - sl_off_n128, sl_on_n512 - sl_off_n512)
    needs: fx700
  sl_prefetch_gain_bandwidth:
    says: The mean gain in bandwidth from prefetching
    published: 8.18
    unit: GB/s
    derived: >-
      mean(sl_on_n32_bandwidth - sl_off_n32_bandwidth,
      sl_on_n128_bandwidth - sl_off_n128_bandwidth,
      sl_on_n512_bandwidth - sl_off_n512_bandwidth)
    needs: fx700
  sl_prefetch_helps:
    says: Prefetching helps at every width; its least gain
    published: 1
    unit: times
    measure: min(gflops(with_prefetch) / gflops(without_prefetch))
    test: above
    tolerance: 0

  # SL 4.2: packing
  sl_packed:
    says: The packed kernel's best
    published: 17.509
    unit: GFLOP/s
    measure: max(gflops(packed))
    needs: fx700
  sl_packed_bandwidth:
    says: Bandwidth at the packed kernel's best
    published: 42.292
    unit: GB/s
    measure: at_peak(gbytes(packed), gflops(packed))
    needs: fx700

# The published points of the figures, by machine: the claims' numbers, at the settings of their
# series. A setting that the paper does not state is null, or is a list in the series.
plotted:
  A64FX:
    - series: reference
      label: reference
      points:
        - { n: 1, gflops: sr_reference_n1 }
        - { n: 2, gflops: sr_reference_n2 }
        - { n: 4, gflops: sr_reference_n4 }
        - { n: 8, gflops: sr_reference_n8 }
        - { n: 16, gflops: sr_reference_n16 }
        - { n: 128, gflops: sr_reference_n128, gbytes_per_s: sr_reference_bandwidth }
        - { n: 256, gflops: sr_reference_n256 }
    - series: tile_16
      label: tiled_prefetch, tile 16
      points:
        - { n: 1, gflops: sr_tiled_n1, speedup: sr_robustness_n1 }
        - { n: 2, gflops: sr_tiled_n2 }
        - { n: 4, gflops: sr_tiled_n4, speedup: sr_robustness_n4 }
        - { n: 8, gflops: sr_tiled_n8 }
        - { n: 16, gflops: sr_tiled_n16 }
    - series: tile_32
      label: tiled_prefetch, tile 32
      points: [{ n: 32, gflops: sr_tile_32, gbytes_per_s: sr_tile_32_bandwidth }]
    - series: reference # the envelope of SR's figure 1
      label: predicted peak on banded
      kernel: null
      points: [{ gflops: sr_banded_predicted }]
    - series: banded
      label: peak on banded
      points:
        - { gflops: sr_banded_peak, gbytes_per_s: sr_banded_bandwidth }
    - series: power_law
      label: peak on power_law
      points:
        - { gflops: sr_power_law_peak, gbytes_per_s: sr_power_law_bandwidth }
    - series: banded
      label: '"single-row" rate on banded (threads inferred)'
      points: [{ threads: 1, gflops: sr_banded_single }]
    - series: power_law
      label: '"single-row" rate on power_law (threads inferred)'
      points: [{ threads: 1, gflops: sr_power_law_single }]
    - series: scaling_reference
      label: reference
      points:
        - { threads: 1, gflops: sr_reference_t1 }
        - { threads: 48, gflops: sr_reference_t48, efficiency: sr_reference_efficiency }
    - series: scaling_tiled
      label: tiled_prefetch, tile 32
      points:
        - { threads: 1, gflops: sr_tiled_t1 }
        - { threads: 48, gflops: sr_tiled_t48, efficiency: sr_tiled_efficiency }
    - series: scaling_portable
      label: portable build
      n: 64
      points:
        - { threads: 1, gflops: sr_portable_t1 }
        - { threads: 4, gflops: sr_portable_t4 }
        - { threads: 16, gflops: sr_portable_t16 }
        - { threads: 48, gflops: sr_portable_t48, efficiency: sr_portable_efficiency }
    - series: vectorised
      label: reference, native
      points: [{ n: 128, gflops: sr_simd, gbytes_per_s: sr_simd_bandwidth }]
    - series: not_vectorised
      label: reference, novec
      points: [{ n: 128, gflops: sr_novec }]

    - series: kblocked
      label: peak of kblocked
      points:
        - { n: 16, gbytes_per_s_sl: sl_kblocked_bandwidth }
        - { n: 128, gflops: sl_kblocked_peak }
    - series: root
      label: best of the root sweep, v1, unroll 8
      kernel: v1
      matrix: clustered
      points: [{ n: 8, gflops: sl_root_best, gbytes_per_s_sl: sl_root_bandwidth }]
    - series: validation
      label: best of the validation sweep
      kernel: null
      points:
        - n: 16
          gflops: sl_validation_best
          gbytes_per_s_sl: sl_validation_bandwidth
          seconds: sl_validation_seconds
    - series: validation
      label: approximate rate from n = 64 to 256
      kernel: null
      points: [{ n: 64, gflops: sl_wide }, { n: 256, gflops: sl_wide }]
    - series: with_prefetch
      label: v1 with prefetch
      points:
        - { n: 32, gflops: sl_on_n32, gbytes_per_s_sl: sl_on_n32_bandwidth }
        - { n: 128, gflops: sl_on_n128, gbytes_per_s_sl: sl_on_n128_bandwidth }
        - { n: 512, gflops: sl_on_n512, gbytes_per_s_sl: sl_on_n512_bandwidth }
    - series: without_prefetch
      label: v1 without prefetch
      points:
        - { n: 32, gflops: sl_off_n32, gbytes_per_s_sl: sl_off_n32_bandwidth }
        - { n: 128, gflops: sl_off_n128, gbytes_per_s_sl: sl_off_n128_bandwidth }
        - { n: 512, gflops: sl_off_n512, gbytes_per_s_sl: sl_off_n512_bandwidth }
    - series: packed
      label: best of packed
      points: [{ gflops: sl_packed, gbytes_per_s_sl: sl_packed_bandwidth }]

  Xeon Gold 6142:
    - series: scaling_reference
      label: kernel not stated
      kernel: null
      points:
        - { threads: 1, gflops: sr_xeon_t1 }
        - { threads: 12, gflops: sr_xeon_t12 }
        - { threads: 24, gflops: sr_xeon_t24 }
        - { threads: 48, gflops: sr_xeon_t48, efficiency: sr_xeon_efficiency }
