# What reruns follows from the fingerprint that each result stores. See spmm_study/config/reruns.py.

with mistakes_end_the_run():
    FINGERPRINTS = fingerprints.of_study(STUDY)
    STALE = reruns.mark_stale(FINGERPRINTS) if workflow.is_main_process else {}


def fingerprint_of(result):
    return lambda wildcards: FINGERPRINTS[result.format(**wildcards)]


def is_forced(rule, path):
    asked = workflow.dag_settings
    named = [*asked.forcerun, *(asked.targets if asked.forcetargets else ())]
    in_job = not workflow.is_main_process
    return in_job or asked.forceall or any(os.path.normpath(each) in (rule, path) for each in named)


def unless_current(rule, result, inputs):
    """A current result has no inputs, so that none can rerun it. `ancient` would not do: while
    such an input is remade, Snakemake looks at nothing downstream of it, however stale."""

    def files(wildcards):
        path = result.format(**wildcards)
        due = path in STALE or not os.path.exists(path) or is_forced(rule, path)
        return inputs(wildcards) if due else []

    return files


def if_stale(result):
    return lambda wildcards: STALE.get(result.format(**wildcards), [])
