# The study, checked before any job, and the functions that the rules share.
# tests/workflow/test_snakemake.py holds the reason for each workaround of Snakemake.

import math
import os
import re
import sys
from contextlib import contextmanager

# With these set, loading OpenMP would pin Snakemake to one CPU, and every job would inherit that.
for variable in ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"):
    os.environ.pop(variable, None)

# No job has work for OpenBLAS's threads, which would spin on every core whenever one starts.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Snakemake puts this path into shell commands unquoted, and a checkout's may have spaces in it.
if " " in sys.executable:
    folder, sys.executable = os.path.split(sys.executable)
    os.environ.update(PATH=os.pathsep.join([folder, os.getenv("PATH", "")]))

from spmm_cy.kernels.baselines import PACKAGE
from spmm_study import StudyError
from spmm_study.config import compared_runs, digests, given_matrices, fingerprints, reruns
from spmm_study.jobs import earlier_samples, startup
from spmm_study.config.estimates import CALIBRATION_MINUTES, REPORT_MINUTES, SET_UP_MINUTES
from spmm_study.config.study import Study, results_folder


@contextmanager
def mistakes_end_the_run():
    try:
        yield
    except StudyError as mistake:
        print(f"Error: {mistake}", file=sys.stderr, flush=True)
        sys.exit(1)


def profile_partition():
    """Unlike the executor, the profile's resources are known here, and inside its jobs too."""
    partition = (workflow.resource_settings.default_resources or {}).get("slurm_partition")
    return None if partition is None else partition.raw


ON_CLUSTER = profile_partition() is not None

with mistakes_end_the_run():
    given = workflow.config_settings
    if ON_CLUSTER and given.configfiles and "platform" not in given.overwrite_config:
        raise StudyError(
            "No platform is named: --configfile replaces the profile's own. Give both, as in "
            "--configfile profiles/slurm/settings.yaml YOURS.yaml"
        )
    MATRICES_GIVEN = "matrices" in given.overwrite_config
    saved = {} if MATRICES_GIVEN else given_matrices.load(results_folder(config))
    STUDY = Study(config | saved, ON_CLUSTER, given.configfiles, matrices_saved=bool(saved))
    EXPERIMENTS = STUDY.experiment_names()

if workflow.is_main_process:
    for notice in STUDY.notices:
        logger.warning(notice)

RESULTS = str(STUDY.folder)
CONDA = "../envs/study.yaml"
MATRICES = {matrix.stem: matrix for matrix in STUDY.matrices.values()}
DOWNLOADS = [matrix for matrix in MATRICES.values() if matrix.download]


def one_of(names):
    """A wildcard constraint. With no names, as under `redraw`, the rule can make nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    platform=one_of(STUDY.platforms),
    experiment=one_of(STUDY.experiments),
    matrix=one_of(MATRICES),


def stop_scheduler_polling():
    """To limit the jobs of a second, Snakemake 9 wakes every second, once for each job that has
    ever run, and takes a core from the one being timed. Its default limit is never reached here."""
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


def before_the_first_job():
    stop_scheduler_polling()
    with mistakes_end_the_run():
        startup.lock()
        if workflow.local_exec:
            rules = {job.rule.name for job in workflow.dag.needrun_jobs()}
            startup.check_this_machine(STUDY, rules, workflow.cores)
    startup.export_to_jobs(STUDY)
    for warning in startup.claim_results(STUDY) if STUDY.platforms else ():
        logger.warning(warning)
    for job in workflow.dag.needrun_jobs():
        if job.rule.name == "sweep":
            (samples,) = job.output
            earlier_samples.set_aside(Path(samples), afresh=is_forced("sweep", samples))
    if MATRICES_GIVEN and STUDY.platforms:
        given_matrices.save(STUDY.folder, config["matrices"])
    if digests.IMPORTED.resolve() != digests.CHECKOUT.resolve():
        logger.warning(f"This environment times the code in {digests.IMPORTED}. Use ./run.")


# What the models, tables and figures read: of this run's platforms, and of others that have results.


def sample_files(experiments=None):
    return STUDY.experiment_files("samples", experiments)


def plan_files(experiments=None):
    return STUDY.experiment_files("plans", experiments)


def machine_files():
    return STUDY.machine_files()


def build_files():
    return STUDY.build_files()


# Matrices


def matrix_input(wildcards):
    """Never a user's file: Snakemake would go by its date, and take braces in its name for
    wildcards. Its digest is in the fingerprint."""
    matrix = MATRICES[wildcards.matrix]
    if matrix.parent:
        return [STUDY.matrix_file(matrix.parent.key, "npz")]
    return [ancient(str(matrix.file))] if matrix.download else []


def matrix_source(wildcards):
    matrix = MATRICES[wildcards.matrix]
    return STUDY.matrix_file(matrix.parent.key, "npz") if matrix.parent else matrix.file


def own_matrix(wildcards):
    matrix = MATRICES[wildcards.matrix]
    return [(matrix.parent or matrix).key]


def experiment_matrices(wildcards):
    return STUDY.experiments[wildcards.experiment].values("matrix")


def matrices_of(suffix):
    return lambda wildcards: [
        STUDY.matrix_file(key, suffix) for key in experiment_matrices(wildcards)
    ]


# Jobs on a node


def node_settings(wildcards):
    platform = STUDY.platforms[wildcards.platform]
    return {name: getattr(platform, name) for name in ("compiler", "isa", "modules")}


def experiment_of(wildcards):
    return STUDY.experiments[wildcards.experiment]


def builds(platform, variants):
    folder = f"{RESULTS}/{platform}/builds"
    return [f"{folder}/{name}/build.json" for name in dict.fromkeys([PACKAGE, *variants])]


def builds_of(wildcards):
    return builds(wildcards.platform, STUDY.builds_of(wildcards.experiment))


def calibrated_builds(wildcards):
    return builds(wildcards.platform, STUDY.calibrated_variants())


def calibration_of(wildcards):
    """The machine file, for a sweep that makes plans by it."""
    return [MACHINE.format(**wildcards)] * experiment_of(wildcards).uses_calibration()
