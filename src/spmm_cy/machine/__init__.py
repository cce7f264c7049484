"""What a machine is: its topology, its thread count and its calibration."""
