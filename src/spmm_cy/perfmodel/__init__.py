"""The time model, which predicts a product's time from the matrix and a calibration."""
