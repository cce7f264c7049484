# Snakemake reads this on every run, and it overrides --profile key by key.
__use_yte__: true
__definitions__:
  - import os, runpy, sys
  # Snakemake loads a --configfile before the Snakefile, and would name neither file nor line.
  - launch = "workflow/envs/launch.py"
  - os.path.exists(launch) and runpy.run_path(launch)["check_configfiles"](sys.argv[1:])

? ?if "SNAKEMAKE_PROFILE" not in os.environ and not any(word.startswith("--profile") for word in sys.argv)
: cores: all

scheduler: greedy
# Each result stores what it was made from, and the workflow turns a change into a newer input.
rerun-triggers: mtime
# A killed run goes on with the same command. The workflow takes a lock that dies with it.
rerun-incomplete: true
nolock: true
