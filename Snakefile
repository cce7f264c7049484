# Two papers on CSR SpMM as one workflow. docs/study.md has the rule graph.
from snakemake.utils import min_version


include: "workflow/rules/environment.smk"


min_version("9.0")


configfile: "config/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/reruns.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/matrices.smk"
include: "workflow/rules/builds.smk"
include: "workflow/rules/calibration.smk"
include: "workflow/rules/sweeps.smk"
include: "workflow/rules/reporting.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/figures.smk"


onstart:
    before_the_first_job()


onsuccess:
    warn_of_timing_jobs()


rule all:
    default_target: True
    input:
        report_targets(),
