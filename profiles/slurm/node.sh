# shellcheck shell=sh
# Sourced at the start of every job: loads the platform's modules, then enters the environment
# of this node's architecture, which the first job makes.

# The workflow exports "PARTITION MODULE...;PARTITION MODULE...", with * for any partition.
modules=$(printf '%s\n' "${SPMM_CY_MODULES-}" | tr ';' '\n' |
    awk -v here=",${SLURM_JOB_PARTITION-}," '$1 == "*" || index("," $1 ",", here) { $1 = ""; print }' |
    xargs)

if [ -n "$modules" ]; then
    checkout=$PWD
    # shellcheck disable=SC1091
    . /etc/profile
    cd "$checkout" || exit
    # shellcheck disable=SC2086
    if ! module load $modules; then
        echo "Error: \`module load $modules\` failed on $(uname -n)." \
            "Set the platform's \`modules\` in config/config.yaml." >&2
        exit 1
    fi
fi

. workflow/envs/activate.sh
