"""The figures. Keep this file empty, because the Snakefile imports registry.py through it."""
