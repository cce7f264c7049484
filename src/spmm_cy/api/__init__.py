"""What users call: `spmm` and plans, with the checks of their operands."""
