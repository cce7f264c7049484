"""The figures. registry.py lists them, and the Snakefile imports it: keep this file empty."""
