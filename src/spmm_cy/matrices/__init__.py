"""Where matrices come from (generators, files, SuiteSparse), and what their rows look like."""
