"""What the rules' scripts call: the jobs that make matrices, calibrate and time."""
