"""Recognises Harwell-Boeing and Rutherford-Boeing files, only to refuse them helpfully."""

import re
from typing import NoReturn

from .content import Content
from .errors import NotAMatrix


def recognises(content: Content) -> bool:
    """Looks for a title, a line of counts, and then a type such as RSA with the sizes."""
    lines = content.text_head.splitlines()
    return len(lines) > 3 and bool(
        re.fullmatch(rb"[\s\d]+", lines[1])
        and re.fullmatch(rb"(?i)\s*[rcpiq][suhzr][ae]\s[\s\d]+", lines[2])
    )


def read(content: Content) -> NoReturn:
    raise NotAMatrix(
        "Harwell-Boeing and Rutherford-Boeing files are not read. Use the matrix in Matrix Market "
        "format (.mtx), which the SuiteSparse collection offers too"
    )
