"""Edge lists, as text or CSV. Each line has a source, a target and perhaps a weight.

Ids are taken as given, so the matrix is square and one larger than the largest id.
"""

import csv
import re
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from . import limits
from .assembly import from_entries
from .content import Content
from .errors import NotAMatrix, Refusal, quoted
from .lines import Lines
from .table import Array, Layout, Table, decimal_mark, scan_blocks, separator_of

TITLE_LINES = 8  # the most lines that may precede a header
MAX_COLUMNS = 256
SUFFIXES = ("edges", "edgelist", "el")  # of files that can only be meant as a matrix

# Names of columns, in lower case and without punctuation.
SOURCE = r"(source|src|from|start|row|origin)(node|vertex)?(id|idx|index)?|(node|vertex|id)1|[iu]"
TARGET = r"(target|tgt|dst|dest|destination|to|end|col|column)(node|vertex)?(id|idx|index)?"
TARGET += r"|(node|vertex|id)2|[jv]"
WEIGHT = r"(edge)?(weights?|values?|val|data|w|v)"
ROW_NUMBER = r"|unnamed\d*|index|(edge)?id"
NO_WEIGHT = ROW_NUMBER + r"|key|(edge)?(type|label)|name|(note|comment|remark)s?"
NO_WEIGHT += r"|ts|year|(date|time).*|.*(date|time)"

NUMBER = re.compile(r"[-+]?([.,]?\d.*|nan|inf|infinity)", re.IGNORECASE)
WHOLE = re.compile(r"[-+]?\d+(\.0*|(\.\d*)?[eE]\+?\d+)?")
NETWORKX = re.compile(rb" \{(?:'weight':( [^,{}\r\n]*))?\}")  # 1 2 {'weight': 0.5}


@dataclass(frozen=True)
class Header:
    lines: Lines  # at the first edge
    layout: Layout
    order: list[int]  # where source, target and weight are among the scanned columns
    named: bool


def read(content: Content) -> csr_array:
    header = read_header(content)
    lines, order = header.lines, header.order
    table = Table([np.int64, np.int64, np.float64][: len(order)], capacity=0)
    size, size_line = 0, lines.number
    for records in scan_blocks(map(_unwrap_weights, lines.rest()), header.layout, lines.number):
        for column in order[:2]:
            records.check_range(column, 0, 2**62, "node id")
            if (largest := int(records.columns[column].max())) >= size:
                size, size_line = largest + 1, records.line(int(records.columns[column].argmax()))
        table.append(records, [records.columns[column] for column in order])
    if table.size == 0:
        raise Refusal("there are no edges")
    limits.check_shape(size, size, table.size, size_line)

    sources, targets, *weights = table.finish()
    if weights and not header.named and _starts_with_sizes(sources, targets, weights[0]):
        raise Refusal(
            "this could be an edge, or the size line of a Matrix Market file. Add that file's "
            "banner, or the header 'source target weight'",
            table.line(0),
        )
    if size < 2**31:  # narrowed one by one, to free the wide ones early
        sources = sources.astype(np.int32)
        targets = targets.astype(np.int32)
    values = weights[0] if weights else np.ones(table.size)
    return from_entries(sources, targets, values, (size, size))


def read_header(content: Content) -> Header:
    """Reads up to the first edge. It is only then that a file is known to be an edge list."""
    refusal = Refusal if content.suffix in SUFFIXES else NotAMatrix
    if b"\0" in content.text_head or re.fullmatch(rb"[^%#\r\n]{4000,}", content.text_head):
        raise refusal("it is in no matrix format that we read, nor text in lines of UTF-8")
    lines = Lines(content)
    above: list[tuple[int, bytes]] = []
    if re.fullmatch(rb'"?sep=."?', lines.peek() or b""):  # Excel's hint
        lines.advance()
    while (text := lines.peek()) is not None and len(above) <= TITLE_LINES:
        text = _unwrap_weights(text)
        separator = separator_of(text)
        if above and separator == " " and b"\t" in above[-1][1].lstrip(b" ") and b"\t" in text:
            separator = "\t"  # names may hold spaces, and fields may be empty
        first = _fields(text, separator)
        if sum(NUMBER.fullmatch(field) is not None for field in first) >= min(2, len(first)):
            break
        above.append((lines.number, text))
        lines.advance()
    else:
        raise refusal(
            "it is no matrix: it has no Matrix Market banner and no edges between numbered nodes",
            above[0][0] if above else None,
        )

    names = _fields(above[-1][1], separator) if above else []
    try:
        roles = _roles(names, len(above) > 1 or len(names) < 2) if above else _positions(len(first))
    except ValueError as error:
        raise refusal(str(error), above[-1][0] if above else lines.number) from None
    for field in (first[column] for column in roles[:2] if column < len(first)):
        if not WHOLE.fullmatch(field):
            raise refusal(f"node id {quoted(field.encode())} is not a whole number", lines.number)

    kinds = dict(zip(roles, "iif", strict=False))
    labels = [repr(name[:20]) for name in names] or ["source", "target", "weight"][: len(first)]
    layout = Layout(
        "".join(kinds.get(column, "-") for column in range(len(labels))),
        f"the fields {', '.join(labels)}, as on line {above[-1][0] if above else lines.number}",
        separator,
        decimal_mark(lines.sample(), separator),
    )
    return Header(lines, layout, [sorted(roles).index(column) for column in roles], bool(above))


def _fields(text: bytes, separator: str) -> list[str]:
    line = re.sub(r"[ \t]#.*", "", text[: 1 << 14].decode(errors="replace"))
    if separator == " ":
        line = line.replace("\t", " ").strip()
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    fields = [field.strip() for field in fields[:MAX_COLUMNS]]
    while len(fields) > 1 and not fields[-1]:
        fields.pop()
    return fields or [""]


def _positions(count: int) -> list[int]:
    if count not in (2, 3):
        raise ValueError(
            f"an edge has 2 or 3 fields, not {count}. "
            "To pick from more, name them in a header: source, target, weight"
        )
    return list(range(count))


def _roles(header: list[str], needs_names: bool) -> list[int]:
    """Finds the source, target and weight columns by their names, or else by their order."""
    if any(NUMBER.fullmatch(name) for name in header):
        raise ValueError("this is neither an edge (two whole node ids) nor a header (no numbers)")
    free = {column: re.sub(r"[\W_]", "", name.lower()) for column, name in enumerate(header)}

    def take(pattern: str) -> list[int]:
        found = [column for column, name in free.items() if re.fullmatch(pattern, name)][:1]
        for column in found:
            del free[column]
        return found

    source, target, weight = take(SOURCE), take(TARGET), take(WEIGHT)
    if not (source and target):
        if needs_names:
            raise ValueError("the lines above the edges are not a header such as 'source,target'")
        first = int(len(header) > 2 and re.fullmatch(ROW_NUMBER, free.get(0, "?")) is not None)
        places = [[first + column] for column in _positions(len(header) - first)]
        expected = zip((source, target, weight), [*places, []], strict=False)
        if any(named not in ([], place) for named, place in expected) or (first and header[0]):
            raise ValueError(
                "it is unclear which columns hold the ids; name them source and target"
            )
        source, target = places[:2]
        free = {column: name for column, name in free.items() if [column] in places[2:]}
    others = [column for column, name in free.items() if not re.fullmatch(NO_WEIGHT, name)]
    if not weight and len(others) > 1:
        raise ValueError("several columns could be the weight; name one of them weight")
    return source + target + (weight or others)


def _unwrap_weights(text: bytes) -> bytes:
    return NETWORKX.sub(rb"\1", text) if b"{" in text else text


def _starts_with_sizes(sources: Array, targets: Array, weights: Array) -> bool:
    return bool(
        weights[0] == weights.size - 1 > 0
        and all(ids.min() >= 1 and ids.max() == ids[0] for ids in (sources, targets))
    )
