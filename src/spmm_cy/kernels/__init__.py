"""The compiled kernels, and the registry that names them."""
