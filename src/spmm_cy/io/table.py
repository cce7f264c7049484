"""Scans blocks of text into columns of numbers, in parallel, and tracks each record's line."""

import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..hardware.quotas import usable_cores
from . import limits
from ._scanner import scan
from .errors import Refusal, quoted
from .workers import workers

Array = NDArray[Any]

MAX_THREADS = 8  # one thread reads the file and stores the records, and can feed no more
DTYPES = {"i": np.int64, "u": np.uint64, "f": np.float64}
FAULTS = {  # scan_fault in scanner.h
    1: "a field is missing",
    2: "{field} is a field too many",
    3: "{field} is not a number",
    4: "{field} is not a whole number",
    5: "{field} is out of the range of its 64-bit type",
    6: "{field} may or may not have a thousands separator",
}


@dataclass(frozen=True)
class Layout:
    kinds: str  # one letter per field, as in scanner.h
    expected: str  # what a line should hold, in words
    separator: str = " "
    mark: str = "."


@dataclass(frozen=True)
class Records:
    columns: list[Array]
    first_line: int
    line_offsets: Array

    def __len__(self) -> int:
        return self.line_offsets.size

    def line(self, record: int) -> int:
        return self.first_line + int(self.line_offsets[record])

    def check_range(self, column: int, low: int, high: int, what: str, advice: str = "") -> None:
        values = self.columns[column]
        if values.min() < low or values.max() > high:
            record = int(np.argmax((values < low) | (values > high)))
            raise Refusal(
                f"{what} {values[record]} is out of the range {low} to {high}{advice}",
                self.line(record),
            )


class Table:
    """Columns that grow block by block, and still know each record's line."""

    def __init__(self, dtypes: Iterable[Any], capacity: int) -> None:
        self.size = 0
        self._columns = [np.empty(capacity, dtype) for dtype in dtypes]
        self._lines: list[tuple[int, Array | range]] = []

    def append(self, records: Records, columns: list[Array]) -> None:
        count = len(records)
        end = self.size + count
        if end > self._columns[0].size:
            limits.check_shape(0, 0, end, records.first_line)
            self._resize(end + end // 4)
        for whole, part in zip(self._columns, columns, strict=True):
            whole[self.size : end] = part
        self.size = end
        gapless = records.line_offsets[-1] == count - 1
        offsets = range(count) if gapless else records.line_offsets.astype(np.int32)
        self._lines.append((records.first_line, offsets))

    def line(self, record: int) -> int:
        for first_line, offsets in self._lines:
            if record < len(offsets):
                return first_line + int(offsets[record])
            record -= len(offsets)
        raise IndexError(record)

    def finish(self) -> list[Array]:
        """Returns the columns, trimmed to size, and drops the table's references to them."""
        self._resize(self.size)
        columns, self._columns = self._columns, []
        return columns

    def _resize(self, size: int) -> None:
        for column in self._columns:
            column.resize(size, refcheck=False)  # in place: no view of it exists yet


def reading_threads() -> int:
    return min(usable_cores(), MAX_THREADS)


def separator_of(line: bytes) -> str:
    """Returns the separator after the first field: a comma, a semicolon, a bar, or else a space."""
    found = re.match(rb'[ \t]*+(?:"[^"]*+"|[^ \t,;|]*+)[ \t]*+([,;|])', line)
    return found[1].decode() if found else " "


def decimal_mark(sample: bytes, separator: str) -> str:
    """Returns a comma only on evidence: 1,5 and 0,125 are decimals, but 1,250 is ambiguous."""
    if separator == "," or b"," not in sample:
        return "."
    numbers = re.sub(rb"[%#][^\r\n]*", b"", sample)
    decimal = rb"(?<![\d,])(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}|\d+[eEdD][-+]?\d+))(?=[\s;|\"])"
    return "," if re.search(decimal, numbers) and not re.search(rb"\d\.\d", numbers) else "."


def scan_blocks(blocks: Iterable[bytes], layout: Layout, first_line: int) -> Iterator[Records]:
    """Yields the records of each block that has any, in order."""
    kinds = layout.kinds.replace("-", "")
    for block, (cells, lines, fault, offset) in _scan_ahead(iter(blocks), layout):
        if cells.shape[1]:
            columns = [row.view(DTYPES[kind]) for row, kind in zip(cells[1:], kinds, strict=True)]
            yield Records(columns, first_line, cells[0])
        first_line += lines
        if fault:
            raise Refusal(_explain(fault, block, offset, layout), first_line)


Scanned = tuple[bytes, tuple[Array, int, int, int]]


def _scan_ahead(blocks: Iterator[bytes], layout: Layout) -> Iterator[Scanned]:
    def work(block: bytes) -> Scanned:
        return block, scan(block, layout.kinds.encode(), ord(layout.separator), ord(layout.mark))

    yield from map(work, islice(blocks, 2))  # a small file starts no thread
    threads = reading_threads()
    pool = workers(threads)
    try:
        pending: deque[Future[Scanned]] = deque()
        for block in blocks:
            pending.append(pool.submit(work, block))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # After an error the garbage collector may close this generator, inside any lock of
        # `threading`. Joining a thread there would deadlock.
        pool.shutdown(wait=not isinstance(sys.exception(), GeneratorExit))


def _explain(fault: int, block: bytes, offset: int, layout: Layout) -> str:
    ends = rf"[\s{layout.separator}]".encode()
    text = block[offset : offset + 80]
    field = (re.findall(rb'^"[^"\r\n]*"', text) or re.split(ends, text))[0]
    cause = FAULTS[fault].format(field=quoted(field))
    if fault == 3 and re.search(rb"\d[,.]\d", field) and (b"," in field or layout.mark == ","):
        cause += " (write numbers with a decimal point and no thousands separator)"
    return f"{cause}; expected {layout.expected}"
