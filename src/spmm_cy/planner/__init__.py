"""Chooses a storage format and a schedule for a matrix, a machine and a width."""
