MODEL_CODE = code("spmm_study/models/*.py", "spmm_cy/perfmodel/*.py", "spmm_cy/analysis/problem.py")
PLANNER_CODE = code("spmm_cy/planner/*.py", "spmm_cy/formats/**/*.py")


rule predict:
    """Every model's time for every planned point. No sample is among its inputs."""
    input:
        point_lists=plan_files(),
        machines=machine_files(),
        code=MODEL_CODE + PLANNER_CODE + code("spmm_study/report/predictions.py"),
    output:
        f"{RESULTS}/forecasts.json",
    log:
        f"{RESULTS}/logs/predict.log",
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        **untimed_resources(),
    script:
        "../scripts/predict.py"
