"""CSV files that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

# Where a cell can begin: at the start, or after what other locales take for a separator.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def as_text(cell: object) -> object:
    """Puts an apostrophe before anything that a spreadsheet would evaluate as a formula."""
    return FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = pd.Series(map(as_text, table[column]), index=table.index, dtype=object)
    # A file name that is not UTF-8 reaches us with surrogates, which UTF-8 cannot hold.
    safe.to_csv(path, index=False, errors="backslashreplace")
