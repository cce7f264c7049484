"""The errors that the readers raise."""


class Refusal(ValueError):
    """A file is broken, ambiguous or too large. `open_content` fills in which file."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line
        self.file = ""

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


class NotAMatrix(Refusal):
    """The file is in none of our formats. A search of a folder skips such files."""


def quoted(text: bytes) -> str:
    """Quotes a piece of a file, shortened and escaped for an error message."""
    return repr(text[:60].decode(errors="replace") + ("..." if len(text) > 60 else ""))
