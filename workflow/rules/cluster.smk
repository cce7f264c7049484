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


def untimed_mb(matrices=lambda wildcards: []):
    return lambda wildcards: STUDY.untimed_mb(matrices(wildcards))


def slots(matrices=lambda wildcards: []):
    return lambda wildcards: min(
        math.ceil(SLOTS * untimed_mb(matrices)(wildcards) / NODE_MB), SLOTS
    )


def partition(wildcards):
    """A job that is of no platform goes to the first."""
    platform = STUDY.platforms.get(wildcards.get("platform") or next(iter(STUDY.platforms), None))
    return (platform and platform.partition) or profile_partition()


def untimed_partition(wildcards):
    return partition({})


def whole_node(wildcards):
    """Claiming every core is also what keeps other jobs away on one machine."""
    return (ON_CLUSTER and STUDY.platforms[wildcards.platform].cores) or workflow.cores
