# The functions that the rules of models, tables and figures share.

from spmm_study.report.figures.registry import COMPARE, FIGURES, figures_of

DRAWN = figures_of(EXPERIMENTS, STUDY.figures, STUDY.counts_events, bool(STUDY.kernel_names))
REPORTED = [*DRAWN, COMPARE] if STUDY.compared else list(DRAWN)


def marker(name, settings):
    """An input that is new whenever these settings are."""
    return [reruns.marker(STUDY.folder / name, settings)] if workflow.is_main_process else []


def report_settings():
    """What else they depend on: which results there are, the settings, and the rules."""
    files = [*Path("workflow").glob("rules/*.smk"), *Path("workflow").glob("scripts/*.py")]
    rules = [file.read_bytes() for file in sorted(files)]
    results = [*sample_files(), *machine_files(), *build_files()]
    # A file that this run does not make may have been replaced by one with an older date.
    dates = [os.path.getmtime(file) for file in results if file not in FINGERPRINTS]
    given = STUDY.config["matrices"], config["collapse_threshold"]
    return results, dates, given, rules


REPORT_SETTINGS = marker("report-settings", workflow.is_main_process and report_settings())


def code(*patterns):
    """Sources as inputs: a change to them redoes tables and figures, and never a timing."""
    files = sorted(str(file) for pattern in patterns for file in Path("src").glob(pattern))
    return files + REPORT_SETTINGS


def table(name):
    return report(f"{RESULTS}/tables/{name}.csv", caption="../report/table.rst", category="Tables")


def caption_of(name):
    return f"report/{name in DRAWN and DRAWN[name].caption or name}.rst"


def figure_file(name, suffix):
    return report(
        f"{RESULTS}/figures/{name}.{suffix}",
        caption=f"../{caption_of(name)}",
        category="Figures",
        labels={"figure": name, "format": suffix},
    )


def samples_of_figure(name):
    def files(_):
        with mistakes_end_the_run():
            if name not in DRAWN:
                needed = " or ".join(FIGURES[name].needs)
                raise StudyError(
                    f"fig_{name} shows the experiment {needed}, which is not in the "
                    f"study {STUDY.name}. Choose another with --config study=NAME."
                )
        return sample_files(DRAWN[name].experiments)

    return files


def comparison_inputs(_):
    """The runs are no inputs, or Snakemake would time them again if they were stale. As a part of
    the whole study, though, the comparison waits for its sweeps."""
    if not workflow.is_main_process:
        return []
    targets = workflow.dag_settings.targets
    waits = not targets or "all" in targets
    here = [
        run for run in STUDY.compared if STUDY.folder.resolve() in Path(run, "_").resolve().parents
    ]
    settled = [run for run in STUDY.compared if not (waits and run in here)]
    with mistakes_end_the_run():
        runs = compared_runs.find(settled) if settled or not here else {}
    dates = {file: os.path.getmtime(file) for files in runs.values() for file in files}
    return marker("comparison", (STUDY.compared, dates)) + sample_files() * waits


def warn_of_timing_jobs():
    """Only the main process reaches the user's terminal."""
    from spmm_study.report import quality
    from spmm_study.report.results import Results

    at_hand = (
        [file for file in files if os.path.exists(file)]
        for files in (sample_files(), machine_files(), build_files())
    )
    results = Results.load(*at_hand)
    if STUDY.counts_events and any(job.rule.name == "sweep" for job in workflow.dag.finished_jobs):
        for reason in quality.uncounted(results):
            logger.warning(reason)
    for warning in quality.mixed_sources(results):
        logger.warning(f"WARNING: {warning}")
    for warning in quality.warnings(results):
        logger.warning(
            f"WARNING: {warning}\nTo time it again on a quiet machine, add `--forcerun calibrate "
            f"sweep`, or `--forcerun {RESULTS}/PLATFORM/samples/JOB.json` for one sweep."
        )


def report_targets():
    stages = rules.measurement_tables, rules.calibration_table, rules.build_table
    figures = [f"{RESULTS}/figures/{name}.{kind}" for name in REPORTED for kind in ("png", "pdf")]
    others = [file for stage in (*stages, rules.claims_table, rules.page) for file in stage.output]
    others += [f"{RESULTS}/tables/comparison.csv"] * (COMPARE in REPORTED)
    return figures + others + (list(rules.simulate.output) if SIMULATED else [])
