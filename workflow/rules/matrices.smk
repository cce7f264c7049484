# Matrices are the same for every platform, so they are made where Snakemake runs.


rule download:
    """Fetch a matrix of the SuiteSparse collection, once for all studies."""
    output:
        f"{STUDY.downloads}/{{group}}/{{name}}.tar.gz",
    log:
        f"{RESULTS}/logs/downloads/{{group}}/{{name}}.log",
    wildcard_constraints:
        group=one_of(matrix.file.parent.name for matrix in DOWNLOADS),
        name=r"[\w.+-]+",
    priority: 3
    localrule: True
    conda:
        CONDA
    script:
        "../scripts/download.py"


rule matrix:
    """Generate a matrix, read the user's file, or take one stratum of another."""
    input:
        matrix_input,
    output:
        arrays=f"{RESULTS}/matrices/{{matrix}}.npz",
        record=f"{RESULTS}/matrices/{{matrix}}.json",
    log:
        f"{RESULTS}/logs/matrices/{{matrix}}.log",
    priority: 3
    localrule: True
    conda:
        CONDA
    params:
        label=lambda wildcards: MATRICES[wildcards.matrix].label(),
        source=matrix_source,
        version=matrix_version,
    script:
        "../scripts/matrix.py"
