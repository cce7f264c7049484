rule calibrate:
    """Measure the node's ceilings, and what the kernels cost on synthetic matrices."""
    input:
        builds=calibrated_builds,
    output:
        f"{RESULTS}/{{platform}}/machine.json",
    log:
        f"{RESULTS}/{{platform}}/logs/calibration.log",
    priority: 1
    conda:
        CONDA
    threads: whole_node
    resources:
        login_cores=0,
        slurm_partition=partition,
        slurm_extra="--exclusive",
        mem_mb=lambda wildcards: STUDY.calibration_mb(wildcards.platform),
        runtime=SET_UP_MINUTES + 20,
    params:
        effort=STUDY.calibration,
        flags=STUDY.calibrated_variants(),
        node=node_settings,
        version=digests.of_calibration(),
    script:
        "../scripts/calibrate.py"
