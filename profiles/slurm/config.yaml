# fx700, from a login node of any architecture. For another cluster see docs/cluster.md.
executor: slurm
configfile: settings.yaml
jobs: 20
cores: 48 # the most threads of one job, not a total
latency-wait: 60
group-components: { matrices: 32, report: 1000 } # so many small jobs share one Slurm job
resources:
  login_cores: 2 # for downloads; Snakemake's own local-cores limits nothing
default-resources:
  login_cores: 1
  slurm_partition: fx700 # of a platform that names none

# All but software-deployment, so that a job runs the Python that node.sh puts on its PATH.
shared-fs-usage: [persistence, input-output, sources, source-cache, storage-local-copies]
precommand: . profiles/slurm/node.sh
