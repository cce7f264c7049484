"""The models for users: calibrate, predict, and what the command advises."""
