"""The columns of the frame of points. A study is checked against them without loading pandas."""

KNOBS = ["tile", "distance", "hint", "unroll", "window", "block", "split", "variant", "format"]
IDENTITY = [
    *["platform", "experiment", "matrix", "rows", "cols", "nnz", "seed", "dtype"],
    *["kernel", "build", "isa", "n", "threads", "team", "placement", "binding"],
]
BURSTINESS = ["row_cv", "row_skewness", "row_gini"]
OF_MATRIX = ["rows", "cols", "nnz", "seed", "family", "stratum", *BURSTINESS]
VALUES = [
    *["seconds", "gflops", "gbytes_per_s", "gbytes_per_s_sl", "max_abs_error"],
    *["reference_difference", "checksum", "checksum_spread", "unstable", "spread"],
    *["seconds_min", "seconds_q1", "seconds_mean", "seconds_q3", "seconds_max", "rounds"],
    *["repeats", "setup_seconds", "plan_bytes", "busy_cores", "page_faults", "context_switches"],
    *["cache_misses", "tlb_misses", "counters_reason", "single_runs", "seconds_p50", "seconds_p95"],
    *["seconds_p99", "finish_spread", "imbalance", *BURSTINESS, "control_seconds"],
    *["disturbed", "rounds_retaken", "arithmetic", "schedule", "relative_error", "started"],
]
INTERNAL = [
    "knobs",
    "settings",
    "samples",
    "problem",
    "family",
    "stratum",
    "counters",
    "recipe",
    "control_recipe",
    "pattern",
]
RATES = ["gflops", "seconds", "gbytes_per_s", "gbytes_per_s_sl"]  # that a figure can plot
