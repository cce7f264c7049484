"""How a call is timed, for autotuning, calibration and the study alike."""
