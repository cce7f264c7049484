# Builds are made on the node that will run them, ahead of any timing: they fail soonest.


rule build:
    """Compile the papers' kernels with one variant's flags."""
    output:
        record=f"{RESULTS}/{{platform}}/builds/{{variant}}/build.json",
        library=f"{RESULTS}/{{platform}}/builds/{{variant}}/kernels.so",
    log:
        f"{RESULTS}/{{platform}}/logs/builds/{{variant}}.log",
    wildcard_constraints:
        variant=one_of(STUDY.variants),
    priority: 2
    conda:
        CONDA
    resources:
        login_cores=0,
        slurm_partition=partition,
        mem_mb=2000,
        runtime=SET_UP_MINUTES + 10,
    params:
        flags=lambda wildcards: STUDY.variants[wildcards.variant],
        node=node_settings,
        version=digests.of_build(),
    script:
        "../scripts/build.py"


rule package:
    """Record how the installed library, which is what `tuned` times, was built on this node."""
    output:
        record=f"{RESULTS}/{{platform}}/builds/{PACKAGE}/build.json",
    log:
        f"{RESULTS}/{{platform}}/logs/builds/{PACKAGE}.log",
    priority: 2
    conda:
        CONDA
    resources:
        login_cores=0,
        slurm_partition=partition,
        mem_mb=2000,
        runtime=SET_UP_MINUTES + 10,
    params:
        node=node_settings,
        version=digests.of("kernels/**/*"),
    script:
        "../scripts/package.py"
