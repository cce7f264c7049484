MODEL_CODE = code(
    "spmm_study/models/*.py",
    *(f"spmm_cy/{folder}/*.py" for folder in ("analysis", "perfmodel", "prediction")),
)
PLANNER_CODE = code("spmm_cy/planner/*.py", "spmm_cy/formats/**/*.py")
SIMULATED = STUDY.experiments.get("planner")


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


if SIMULATED:

    rule simulate:
        """Replay the plans of the experiment `planner` on an A64FX and on two sockets."""
        input:
            records=[STUDY.matrix_file(key, "json") for key in SIMULATED.values("matrix")],
            code=MODEL_CODE + PLANNER_CODE + code("spmm_study/bench/simulation.py"),
        output:
            table("simulation"),
        log:
            f"{RESULTS}/logs/simulate.log",
        group:
            cluster_group("report")
        conda:
            CONDA
        resources:
            **untimed_resources(lambda _: SIMULATED.values("matrix")),
        params:
            widths=SIMULATED.values("n"),
        script:
            "../scripts/simulate.py"
