FIGURE_CODE = code("spmm_study/report/figures/*.py")
FIGURE_CODE += marker("figure-settings", (DRAWN, STUDY.figure_inches, STUDY.kernel_names))


# A figure that the study cannot draw keeps its rule, which then says why.
for figure_name, figure in (FIGURES | DRAWN).items():

    rule:
        name:
            f"fig_{figure_name}"
        input:
            samples=samples_of_figure(figure_name),
            machines=machine_files() if "machines" in figure.reads else [],
            forecasts=rules.predict.output if "forecasts" in figure.reads else [],
            claims=CLAIMS if "claims" in figure.reads else [],
            code=REPORT_CODE + FIGURE_CODE + (CLAIMS_CODE if "claims" in figure.reads else []),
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
            figure=figure._asdict(),
            width=STUDY.figure_inches,
            kernels=STUDY.kernel_names,
            threshold=config["collapse_threshold"],
        message:
            "Drawing {output}"
        script:
            "../scripts/figure.py"


rule fig_compare:
    input:
        comparison_inputs,
        code=REPORT_CODE + FIGURE_CODE,
    output:
        figure_file("compare", "png"),
        figure_file("compare", "pdf"),
        table("comparison"),
    log:
        f"{RESULTS}/logs/fig_compare.log",
    group:
        cluster_group("report")
    conda:
        CONDA
    resources:
        **untimed_resources(),
    params:
        runs=lambda _: STUDY.compared,
        width=STUDY.figure_inches,
        kernels=STUDY.kernel_names,
    message:
        "Writing {output}"
    script:
        "../scripts/compare.py"


rule page:
    input:
        samples=sample_files(),
        machines=machine_files(),
        builds=build_files(),
        forecasts=rules.predict.output,
        claims=CLAIMS,
        figures=[f"{RESULTS}/figures/{name}.png" for name in REPORTED],
        captions=[f"workflow/{caption_of(name)}" for name in REPORTED],
        code=REPORT_CODE + CLAIMS_CODE + code("spmm_study/report/page.html"),
        settings=marker("page-settings", REPORTED),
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
        study=STUDY.name,
        threshold=config["collapse_threshold"],
    message:
        "Writing {output}"
    script:
        "../scripts/page.py"
