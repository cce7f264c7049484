"""Performance models: a matrix's statistics and a machine's calibration in, a time out."""
