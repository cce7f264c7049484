"""Matrix analysis: row statistics, reuse distances, and row reordering."""
