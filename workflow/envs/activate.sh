# shellcheck shell=sh
# Sourced from the checkout's root: brings .venv-<architecture> up to date, and enters it.

architecture=$(uname -m)
VIRTUAL_ENV=$PWD/.venv-$architecture

# Prints the first Python that will do. Each is tried, not just found: a job inherits the login
# node's PATH, with programs of another architecture on it.
find_python() {
    {
        printf '%s\n' "${PYTHON-}" "$VIRTUAL_ENV/bin/python"
        for name in python3 python3.13 python3.12 python3.11 python3.14 python; do
            printf '%s\n' "$PATH:/usr/local/bin:/usr/bin" | tr ':' '\n' | sed "s|\$|/$name|"
        done
    } | while IFS= read -r candidate; do
        if "$candidate" -I workflow/envs/bootstrap.py usable </dev/null >/dev/null 2>&1; then
            printf '%s\n' "$candidate"
            break
        fi
    done
}

base_python=$(find_python)
if [ -z "$base_python" ]; then
    echo "Error: $(uname -n) ($architecture) has no Python 3.11 or later with venv and C headers." \
        "Install one (apt install python3-venv python3-dev, dnf install python3.12-devel)," \
        "set PYTHON to its path, or on a cluster add its module to the platform's \`modules\`" \
        "in config/config.yaml." >&2
    exit 1
fi
"$base_python" -I workflow/envs/bootstrap.py update "$architecture" || exit

unset PYTHONHOME
export VIRTUAL_ENV PATH="$VIRTUAL_ENV/bin:$PATH"
