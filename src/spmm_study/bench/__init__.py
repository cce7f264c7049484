"""Builds, peers, and the sweeps that verify and time them."""
