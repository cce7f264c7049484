"""Describes the hardware: its topology, this process's quotas, and the machine file."""
