"""Builds, calibration and timing, with their provenance."""
