REPORT_CODE = MODEL_CODE + code("spmm_study/report/*.py")
CLAIMS_CODE = code("spmm_study/report/claims/*.py")
CLAIMS = "config/claims.yaml"


rule measurement_tables:
    input:
        samples=sample_files(),
        machines=machine_files(),
        forecasts=rules.predict.output,
        code=REPORT_CODE,
    output:
        table("measurements"),
        table("matrices"),
        table("predictions"),
        table("model_scores"),
        table("traffic"),
        table("collapse"),
        table("peers"),
        table("peers_summary"),
        table("planner"),
        table("best_kernels"),
        table("all_results"),
        table("best_results_by_N"),
        table("drift"),
        table("notices"),
        table("quality"),
    log:
        f"{RESULTS}/logs/measurement_tables.log",
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        **untimed_resources(),
    params:
        threshold=config["collapse_threshold"],
    message:
        "Writing {output}"
    script:
        "../scripts/tables.py"


use rule measurement_tables as calibration_table with:
    input:
        machines=machine_files(),
        code=REPORT_CODE,
    output:
        table("calibration"),
    log:
        f"{RESULTS}/logs/calibration_table.log",


use rule measurement_tables as build_table with:
    input:
        builds=build_files(),
        code=REPORT_CODE,
    output:
        table("builds"),
        table("vectorisation"),
    log:
        f"{RESULTS}/logs/build_table.log",


use rule measurement_tables as claims_table with:
    input:
        samples=sample_files(),
        machines=machine_files(),
        builds=build_files(),
        claims=CLAIMS,
        code=REPORT_CODE + CLAIMS_CODE,
    output:
        table("claims"),
    log:
        f"{RESULTS}/logs/claims_table.log",
    message:
        "Judging the papers' claims"
