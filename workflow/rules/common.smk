# The study, checked before any job, and the functions that the rules share.

import os
import re
import sys
from contextlib import contextmanager
from dataclasses import asdict

# With these set, loading OpenMP would pin Snakemake to one CPU, and every job would inherit that.
for variable in ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"):
    os.environ.pop(variable, None)

# Snakemake puts this path into shell commands unquoted, and a checkout's may have spaces in it.
if " " in sys.executable:
    folder, sys.executable = os.path.split(sys.executable)
    os.environ.update(PATH=os.pathsep.join([folder, os.getenv("PATH", "")]))

from spmm_cy.measure.points import PACKAGE
from spmm_cy.study import StudyError, digests, start, store
from spmm_cy.study.estimates import SET_UP_MINUTES
from spmm_cy.study.study import Study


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
    STUDY = Study(config, ON_CLUSTER)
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


def let_the_scheduler_sleep():
    """To limit the jobs of a second, Snakemake 9 wakes every second, once for each job that has
    ever run, and takes a core from the one being timed. Its default limit is never reached here."""
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


def before_the_first_job():
    let_the_scheduler_sleep()
    with mistakes_end_the_run():
        start.lock()
        if workflow.local_exec:
            rules = {job.rule.name for job in workflow.dag.needrun_jobs()}
            start.check_this_machine(STUDY, rules, workflow.cores)
    start.announce_modules(STUDY)


# What the models, tables and figures read: of this run's platforms, and of others at hand.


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
    wildcards. Its digest is among the params."""
    matrix = MATRICES[wildcards.matrix]
    if matrix.parent:
        return [STUDY.matrix_file(matrix.parent.key, "npz")]
    return [ancient(str(matrix.file))] if matrix.download else []


def matrix_source(wildcards, input):
    """Snakemake does not compare a param that takes `input`, so a file may move without a rerun."""
    return next(iter(input), MATRICES[wildcards.matrix].file)


def matrix_version(wildcards):
    matrix = MATRICES[wildcards.matrix]
    return [matrix.digest, digests.of(*(digests.READERS if matrix.file else digests.GENERATORS))]


def matrices_of(suffix):
    def files(wildcards):
        keys = STUDY.experiments[wildcards.experiment].values("matrix")
        return [STUDY.matrix_file(key, suffix) for key in keys]

    return files


# Jobs on a node


def node_settings(wildcards):
    platform = STUDY.platforms[wildcards.platform]
    return {name: getattr(platform, name) for name in ("compiler", "isa", "modules")}


def partition(wildcards):
    return STUDY.platforms[wildcards.platform].partition or profile_partition()


def whole_node(wildcards):
    """Claiming every core is also what keeps other jobs away on one machine."""
    return (ON_CLUSTER and STUDY.platforms[wildcards.platform].cores) or workflow.cores


def experiment_settings(wildcards):
    return asdict(STUDY.experiments[wildcards.experiment])


def sweep_version(wildcards):
    return STUDY.code_of(wildcards.platform, wildcards.experiment)


def sweep_recipe(wildcards, input=None):
    """One digest of all that a sweep depends on, for its samples to keep. It takes `input` so
    that Snakemake, which already compares the parts, does not compare it."""
    matrices = map(STUDY.matrices.get, STUDY.experiments[wildcards.experiment].values("matrix"))
    origins = [(matrix.label(), matrix.digest) for matrix in matrices]
    code = digests.of(*digests.READERS), sweep_version(wildcards)
    return digests.of_value([experiment_settings(wildcards), origins, code])


def builds(platform, variants):
    folder = f"{RESULTS}/{platform}/builds"
    return [f"{folder}/{name}/build.json" for name in dict.fromkeys([PACKAGE, *variants])]


def builds_of(wildcards):
    """A build holds all the kernels, so to a sweep whose own are unchanged it is ancient. Only
    then: Snakemake does not compare the params of a job whose ancient input is being remade."""
    files = builds(wildcards.platform, STUDY.variants_of(wildcards.experiment))
    samples = STUDY.folder / wildcards.platform / "samples" / f"{wildcards.experiment}.json"
    return ancient(files) if store.recipe_of(samples) == sweep_recipe(wildcards) else files


def calibrated_builds(wildcards):
    return builds(wildcards.platform, STUDY.calibrated_variants())
