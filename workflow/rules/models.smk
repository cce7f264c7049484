rule predict:
    """Every model's time for every planned point. No sample is among its inputs."""
    input:
        plans=plan_files(),
        machines=machine_files(),
        code=code("models/*.py", "planning/*.py", "report/predictions.py"),
    output:
        f"{RESULTS}/forecasts.json",
    log:
        f"{RESULTS}/logs/predict.log",
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        login_cores=0,
        slurm_partition=untimed_partition,
        slots=slots(),
        mem_mb=untimed_mb(),
        runtime=REPORT_MINUTES,
    script:
        "../scripts/predict.py"
