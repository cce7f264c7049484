"""From a matrix, a machine and a width to a layout and a schedule, without running anything."""
