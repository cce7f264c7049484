"""From the files in config/ to a checked study: what to make, what it costs, and what reruns."""
