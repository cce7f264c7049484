rule calibrate:
    """Measure the node's ceilings."""
    input:
        # Not read: it shows that the node has the instruction set that its platform names.
        ancient(f"{RESULTS}/{{platform}}/builds/{PACKAGE}/build.json"),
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
        version=digests.of(*digests.PROBES),
    script:
        "../scripts/calibrate.py"
