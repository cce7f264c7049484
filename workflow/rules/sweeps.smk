rule sweep:
    """Time one whole experiment, alone on a node."""
    input:
        arrays=matrices_of("npz"),
        records=matrices_of("json"),
        builds=builds_of,
    output:
        f"{RESULTS}/{{platform}}/samples/{{experiment}}.json",
    log:
        f"{RESULTS}/{{platform}}/logs/sweeps/{{experiment}}.log",
    conda:
        CONDA
    threads: whole_node
    resources:
        login_cores=0,
        slurm_partition=partition,
        slurm_extra="--exclusive",
        mem_mb=lambda wildcards: STUDY.memory_mb(wildcards.platform, wildcards.experiment),
        runtime=lambda wildcards: STUDY.minutes(wildcards.platform, wildcards.experiment),
    params:
        experiment=experiment_settings,
        version=sweep_version,
        recipe=sweep_recipe,
    script:
        "../scripts/sweep.py"


rule plan:
    """List the points of a sweep for the models, which must never see its timings."""
    input:
        arrays=matrices_of("npz"),
        records=matrices_of("json"),
        machine=f"{RESULTS}/{{platform}}/machine.json",
    output:
        f"{RESULTS}/{{platform}}/plans/{{experiment}}.json",
    log:
        f"{RESULTS}/{{platform}}/logs/plans/{{experiment}}.log",
    priority: 1
    localrule: True
    conda:
        CONDA
    params:
        experiment=experiment_settings,
        version=digests.of(*digests.PROFILE),
    script:
        "../scripts/plan.py"
