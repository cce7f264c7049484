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
    localrule: True
    conda:
        CONDA
    script:
        "../scripts/predict.py"
