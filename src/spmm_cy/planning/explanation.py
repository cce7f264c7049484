from .schedule import Problem, Schedule, Target


def explain(schedule: Schedule, problem: Problem, target: Target) -> str:
    return str(schedule)
