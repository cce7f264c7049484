# The functions that the rules of models, tables and figures share.


def code(*patterns):
    """Sources as inputs: a change to them redoes tables and figures, and never a timing."""
    package = Path("src/spmm_cy")
    return sorted(str(file) for pattern in patterns for file in package.glob(pattern))


def table(name):
    return report(f"{RESULTS}/tables/{name}.csv", caption="../report/table.rst", category="Tables")


def figure_file(name, suffix):
    return report(
        f"{RESULTS}/figures/{name}.{suffix}",
        caption=f"../report/{name}.rst",
        category="Figures",
        labels={"figure": name, "format": suffix},
    )


def samples_of_figure(name):
    def files(_):
        with mistakes_end_the_run():
            if name not in DRAWN:
                raise StudyError(
                    f"fig_{name} shows the experiment {FIGURES[name][0]}, which is not in the "
                    f"study {config['study']}. Choose another with --config study=NAME."
                )
        return sample_files(FIGURES[name])

    return files


def report_targets():
    stages = rules.measurement_tables, rules.calibration_table, rules.build_table
    figures = [f"{RESULTS}/figures/{name}.{suffix}" for name in DRAWN for suffix in ("png", "pdf")]
    others = [file for stage in (*stages, rules.claims_table, rules.page) for file in stage.output]
    return figures + others
