# Builds are made on the node that will run them, ahead of any timing: they fail soonest.

BUILD = f"{RESULTS}/{{platform}}/builds/{{variant}}/build.json"
PACKAGE_BUILD = BUILD.replace("{variant}", PACKAGE)


rule build:
    """Compile the papers' kernels, or one of the study's own, with one variant's flags."""
    input:
        if_stale(BUILD),
    output:
        record=BUILD,
        library=f"{RESULTS}/{{platform}}/builds/{{variant}}/kernels.so",
        vectorisation=f"{RESULTS}/{{platform}}/builds/{{variant}}/vectorisation.txt",
        disassembly=f"{RESULTS}/{{platform}}/builds/{{variant}}/disassembly.txt",
    log:
        f"{RESULTS}/{{platform}}/logs/builds/{{variant}}.log",
    wildcard_constraints:
        variant=one_of(STUDY.builds),
    priority: 2
    conda:
        CONDA
    resources:
        **BUILD_RESOURCES,
    params:
        spec=lambda wildcards: STUDY.builds[wildcards.variant],
        node=node_settings,
        fingerprint=fingerprint_of(BUILD),
    script:
        "../scripts/build.py"


rule package:
    """Record how the installed library, which is what `tuned` times, was built on this node."""
    input:
        if_stale(PACKAGE_BUILD),
    output:
        record=PACKAGE_BUILD,
    log:
        f"{RESULTS}/{{platform}}/logs/builds/{PACKAGE}.log",
    priority: 2
    conda:
        CONDA
    resources:
        **BUILD_RESOURCES,
    params:
        node=node_settings,
        fingerprint=fingerprint_of(PACKAGE_BUILD),
    script:
        "../scripts/package.py"
