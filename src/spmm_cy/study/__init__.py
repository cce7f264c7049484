"""From the workflow's configuration to its jobs: what to make, what it costs, where it goes."""


class StudyError(ValueError):
    """A mistake that the user can mend. The message says how, and needs no traceback."""
