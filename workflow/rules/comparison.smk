# The runs under `compare` are parameters. As inputs, Snakemake would time them again if stale.


def compared_runs_now():
    with mistakes_end_the_run():
        return compared_runs.find(STUDY.compared)


def with_the_whole_study():
    targets = workflow.dag_settings.targets
    return workflow.is_main_process and (not targets or "all" in targets)


def comparison_inputs(_):
    """As part of the whole study it comes after the sweeps, whose samples it may compare."""
    if not workflow.is_main_process:
        return []
    runs = compared_runs_now()
    dates = {file: os.path.getmtime(file) for files in runs.values() for file in files}
    mark = reruns.mark_report(STUDY.folder / "comparison", (runs, dates))
    return [mark, *sample_files() * with_the_whole_study()]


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
    message:
        "Writing {output}"
    script:
        "../scripts/compare.py"
