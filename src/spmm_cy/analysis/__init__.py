"""What a matrix looks like: row statistics, reuse distances, and a better order of its rows."""
