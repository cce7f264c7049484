"""Where a study's matrices come from: files, folders, lists and SuiteSparse."""
