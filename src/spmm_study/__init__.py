"""The workflow's logic. It runs from the checkout, and is no part of the library's wheel."""


class StudyError(ValueError):
    """A mistake in the user's settings. The message says how to fix it, and needs no traceback."""
