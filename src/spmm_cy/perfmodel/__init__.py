"""The time model, by which the planner ranks schedules and `predict` gives seconds."""
