"""What users call: `spmm`, plans and `info`."""
