SAMPLES = f"{RESULTS}/{{platform}}/samples/{{experiment}}.json"
PLAN = f"{RESULTS}/{{platform}}/plans/{{experiment}}.json"


rule sweep:
    """Time one whole experiment, alone on a node."""
    input:
        arrays=unless_current("sweep", SAMPLES, matrices_of("npz")),
        records=unless_current("sweep", SAMPLES, matrices_of("json")),
        builds=unless_current("sweep", SAMPLES, builds_of),
        stale=if_stale(SAMPLES),
    output:
        SAMPLES,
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
        # Again, for a job that Snakemake repeats as incomplete although its result is current.
        records=matrices_of("json"),
        builds=builds_of,
        retake_budget=STUDY.retake_budget,
        recipe=recipe_of(SAMPLES),
    script:
        "../scripts/sweep.py"


rule plan:
    """List the points of a sweep for the models, which must never see its timings."""
    input:
        arrays=unless_current("plan", PLAN, matrices_of("npz")),
        records=unless_current("plan", PLAN, matrices_of("json")),
        machine=unless_current("plan", PLAN, lambda wildcards: MACHINE.format(**wildcards)),
        stale=if_stale(PLAN),
    output:
        PLAN,
    log:
        f"{RESULTS}/{{platform}}/logs/plans/{{experiment}}.log",
    priority: 1
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        login_cores=0,
        slurm_partition=untimed_partition,
        slots=slots(experiment_matrices),
        mem_mb=untimed_mb(experiment_matrices),
        runtime=REPORT_MINUTES,
    params:
        experiment=experiment_settings,
        records=matrices_of("json"),
        machine=lambda wildcards: MACHINE.format(**wildcards),
        recipe=recipe_of(PLAN),
    script:
        "../scripts/plan.py"
