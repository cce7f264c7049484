def code(*patterns):
    """Sources as inputs: a change to them redoes tables and figures, and never a timing."""
    package = Path("src/spmm_cy")
    return sorted(str(file) for pattern in patterns for file in package.glob(pattern))


rule predict:
    """Every model's time for every planned point. No sample is among its inputs."""
    input:
        plans=plan_files(),
        machines=machine_files(),
        code=code("models/*.py", "report/predictions.py"),
    output:
        f"{RESULTS}/forecasts.json",
    log:
        f"{RESULTS}/logs/predict.log",
    localrule: True
    conda:
        CONDA
    message:
        "Predicting the planned points"
    script:
        "../scripts/predict.py"
