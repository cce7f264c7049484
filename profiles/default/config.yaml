# Snakemake reads this on every run, and it overrides --profile key by key.
__use_yte__: true
__definitions__:
  - import os, sys

? ?if "SNAKEMAKE_PROFILE" not in os.environ and not any(word.startswith("--profile") for word in sys.argv)
: cores: all

scheduler: greedy
# A killed run goes on with the same command. The workflow takes a lock that dies with it.
rerun-incomplete: true
nolock: true
