# Where jobs run on a cluster, and with what.

# Matrices, tables and figures are too heavy for a login node, and too small for a job each. They
# go to a node in groups. A group reserves the sum of what runs at once, so `slots` bounds that.
NODE_CORES, NODE_MB = STUDY.untimed_node()
SLOTS = min(4, NODE_CORES)
if ON_CLUSTER:
    workflow.register_resource("slots", SLOTS)


resource_scopes:
    slots="local",


def cluster_group(name):
    return name if ON_CLUSTER else None


def partition(wildcards):
    """A job that is of no platform goes to the first."""
    platform = STUDY.platforms.get(wildcards.get("platform") or next(iter(STUDY.platforms), None))
    return (platform and platform.partition) or profile_partition()


def untimed_resources(matrices=lambda wildcards: [], minutes=REPORT_MINUTES):
    """Of a job that times nothing, and reads these matrices one at a time."""

    def mem_mb(wildcards):
        return STUDY.untimed_mb(matrices(wildcards))

    return dict(
        login_cores=0,
        slurm_partition=lambda wildcards: partition({}),
        slots=lambda wildcards: min(math.ceil(SLOTS * mem_mb(wildcards) / NODE_MB), SLOTS),
        mem_mb=mem_mb,
        runtime=minutes,
    )


# Of a job on a platform's own node.
ON_NODE = dict(login_cores=0, slurm_partition=partition)
BUILD_RESOURCES = dict(ON_NODE, mem_mb=2000, runtime=SET_UP_MINUTES + 10)
EXCLUSIVE = dict(ON_NODE, slurm_extra="--exclusive")


def whole_node(wildcards):
    """Taking every core is also what keeps other jobs away on one machine."""
    return (ON_CLUSTER and STUDY.platforms[wildcards.platform].cores) or workflow.cores
