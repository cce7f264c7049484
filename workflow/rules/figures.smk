# What each figure reads: experiments, calibration, forecasts. It is drawn if the study has the first.
FIGURES = {
    "peers": ["peers", "peers_float64"],
    "width": ["width", "calibration"],
    "scaling": ["threads"],
    "roofline": ["width", "strata", "simd", "calibration"],
    "kblocked": ["kblocked"],
    "operating_points": ["root", "kblocked", "validation", "packing"],
    "prefetch": ["prefetch_ablation"],
    "tile": ["tile"],
    "prefetch_distance": ["prefetch_distance"],
    "simd": ["simd"],
    "strata": ["strata", "calibration"],
    "placement": ["placement"],
    "calibration": ["calibration"],
    "model_error": ["accuracy", "width", "calibration", "forecasts"],
    "collapse": ["collapse", "calibration", "forecasts"],
}
if "accuracy" not in EXPERIMENTS:
    FIGURES["model_error"].remove("accuracy")
DRAWN = [name for name, reads in FIGURES.items() if reads[0] in [*EXPERIMENTS, "calibration"]]


for figure_name in FIGURES:

    rule:
        name:
            f"fig_{figure_name}"
        input:
            samples=samples_of_figure(figure_name),
            machines=machine_files() if "calibration" in FIGURES[figure_name] else [],
            forecasts=rules.predict.output if "forecasts" in FIGURES[figure_name] else [],
            code=REPORT_CODE + code("spmm_study/report/figures/*.py"),
        output:
            figure_file(figure_name, "png"),
            figure_file(figure_name, "pdf"),
        log:
            f"{RESULTS}/logs/fig_{figure_name}.log",
        group:
            cluster_group("report")
        conda:
            CONDA
        resources:
            **untimed_resources(),
        params:
            figure=figure_name,
            threshold=config["collapse_threshold"],
        message:
            "Drawing {output}"
        script:
            "../scripts/figure.py"


rule page:
    input:
        samples=sample_files(),
        machines=machine_files(),
        builds=build_files(),
        forecasts=rules.predict.output,
        claims=CLAIMS,
        figures=[f"{RESULTS}/figures/{name}.png" for name in DRAWN],
        captions=[f"workflow/report/{name}.rst" for name in DRAWN],
        code=REPORT_CODE + CLAIMS_CODE + code("spmm_study/report/page.html"),
    output:
        report(f"{RESULTS}/report.html", caption="../report/page.rst", category="Findings"),
    log:
        f"{RESULTS}/logs/page.log",
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        **untimed_resources(),
    params:
        study=config["study"],
        threshold=config["collapse_threshold"],
    message:
        "Writing {output}"
    script:
        "../scripts/page.py"
