MACHINE = f"{RESULTS}/{{platform}}/machine.json"


rule calibrate:
    """Measure the node's ceilings, and what the kernels cost on synthetic matrices."""
    input:
        builds=unless_current("calibrate", MACHINE, calibrated_builds),
        stale=if_stale(MACHINE),
    output:
        MACHINE,
    log:
        f"{RESULTS}/{{platform}}/logs/calibration.log",
    priority: 1
    conda:
        CONDA
    threads: whole_node
    resources:
        **EXCLUSIVE,
        mem_mb=lambda wildcards: STUDY.calibration_mb(wildcards.platform),
        runtime=SET_UP_MINUTES + CALIBRATION_MINUTES,
    params:
        effort=STUDY.calibration,
        builds=calibrated_builds,
        retake_budget=STUDY.retake_budget,
        fingerprint=fingerprint_of(MACHINE),
    script:
        "../scripts/calibrate.py"
