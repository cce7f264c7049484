"""The compiled core: threads, the SIMD layer, and the kernels for SciPy's own CSR, CSC and COO."""
