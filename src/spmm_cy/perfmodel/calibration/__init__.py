"""Measures a machine on synthetic probes."""
