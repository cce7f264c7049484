"""From a matrix, a machine and a width to a storage format and a schedule."""
