SAMPLES = f"{RESULTS}/{{platform}}/samples/{{experiment}}.json"
POINT_LIST = f"{RESULTS}/{{platform}}/plans/{{experiment}}.json"


rule sweep:
    """Time one whole experiment, alone on a node."""
    input:
        arrays=unless_current("sweep", SAMPLES, matrices_of("npz")),
        records=unless_current("sweep", SAMPLES, matrices_of("json")),
        builds=unless_current("sweep", SAMPLES, builds_of),
        machine=unless_current("sweep", SAMPLES, calibration_of),
        stale=if_stale(SAMPLES),
    output:
        SAMPLES,
    log:
        f"{RESULTS}/{{platform}}/logs/sweeps/{{experiment}}.log",
    conda:
        CONDA
    threads: whole_node
    resources:
        **EXCLUSIVE,
        mem_mb=lambda wildcards: STUDY.memory_mb(wildcards.platform, wildcards.experiment),
        runtime=lambda wildcards: STUDY.minutes(wildcards.platform, wildcards.experiment),
    params:
        experiment=experiment_of,
        # Again, for a job that Snakemake repeats as incomplete although its result is current.
        records=matrices_of("json"),
        builds=builds_of,
        machine=calibration_of,
        retake_budget=STUDY.retake_budget,
        fingerprint=fingerprint_of(SAMPLES),
    script:
        "../scripts/sweep.py"


rule plan:
    """List the points of a sweep for the models, which must never see its timings."""
    input:
        arrays=unless_current("plan", POINT_LIST, matrices_of("npz")),
        records=unless_current("plan", POINT_LIST, matrices_of("json")),
        machine=unless_current("plan", POINT_LIST, lambda wildcards: MACHINE.format(**wildcards)),
        stale=if_stale(POINT_LIST),
    output:
        POINT_LIST,
    log:
        f"{RESULTS}/{{platform}}/logs/plans/{{experiment}}.log",
    priority: 1
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        **untimed_resources(experiment_matrices),
    params:
        experiment=experiment_of,
        records=matrices_of("json"),
        machine=lambda wildcards: MACHINE.format(**wildcards),
        fingerprint=fingerprint_of(POINT_LIST),
    script:
        "../scripts/point_list.py"
