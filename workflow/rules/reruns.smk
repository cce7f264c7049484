# What reruns follows from the recipe that each result stores. See study/reruns.py.

with mistakes_end_the_run():
    RECIPES = recipes.of_study(STUDY)
    STALE = reruns.mark_stale(RECIPES) if workflow.is_main_process else {}


def recipe_of(result):
    return lambda wildcards: RECIPES[result.format(**wildcards)]


def is_forced(rule, path):
    asked = workflow.dag_settings
    named = [*asked.forcerun, *(asked.targets if asked.forcetargets else ())]
    in_job = not workflow.is_main_process
    return in_job or asked.forceall or any(os.path.normpath(each) in (rule, path) for each in named)


def unless_current(rule, result, inputs):
    """The inputs of `result`, such that none of them reruns it while its recipe holds."""

    def files(wildcards):
        path = result.format(**wildcards)
        if path in STALE or not os.path.exists(path):
            return inputs(wildcards)
        # An input that is missing counts as new even if it is ancient.
        forced = is_forced(rule, path)
        return ancient([file for file in inputs(wildcards) if forced or os.path.exists(file)])

    return files


def if_stale(result):
    return lambda wildcards: STALE.get(result.format(**wildcards), [])
