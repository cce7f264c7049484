# Change a setting here, with `--config KEY=VALUE`, or in a file given to `--configfile`.
# README.md in this folder describes every key.

study: quick # smoke, quick, paper, peers, models, or the path of your own study's .yaml file
platform: local # a name under `platforms`, or a list of them
matrices: [] # your own: a file, a folder, suitesparse:Group/Name, or a list of these
redraw: false # true: tables, figures and report from the existing samples; times nothing
compare: [] # two or more runs for fig_compare, such as results/quick/local
figure_width: null # a journal's column, such as 85mm: figures of that width, without titles
collapse_threshold: 0.1 # a step that loses more than this share of throughput is a collapse

suitesparse:
  url: https://sparse.tamu.edu/MM
  cache: results/downloads

platforms:
  local: {} # the machine that Snakemake runs on
  fx700:
    partition: fx700
    cores: 48
    memory_gib: 28 # of 32: the system keeps some
    modules: [system/fx700]
    isa: sve
    compiler: gcc # as in the papers; the library takes one that has arm_sve.h
  xeon: # the first paper's second platform; name your cluster's partition
    partition: xeon
    cores: 48
    memory_gib: 64
