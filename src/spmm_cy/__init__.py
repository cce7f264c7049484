"""Fast sparse x dense products on CPUs."""
