"""Reads text in any common encoding and line ending: a header by lines, and a body in blocks."""

import codecs
import re
from collections.abc import Iterator

from . import limits
from .content import Content
from .errors import Refusal

BLOCK_BYTES = 1 << 20

# These match the start of a line that is not blank, and of one that is neither a comment nor only
# empty fields. As in scanner.c, a spreadsheet's #N/A is not a comment.
NOT_BLANK = re.compile(rb"(?<![^\r\n])[ \t]*[^ \t\r\n]")
NOT_COMMENT = re.compile(
    rb'(?<![^\r\n])(?![ \t]*(?:%|#(?![Nn]/[Aa]|[A-Z/0]{3,}[!?])))[ \t,;"]*[^ \t,;"\r\n]'
)
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)")


class Lines:
    def __init__(self, content: Content, longest: int = limits.LINE_BYTES) -> None:
        self.number = 1  # of the next line
        self._blocks = _blocks(content, longest)
        self._block = b""
        self._at = 0

    def peek(self, start: re.Pattern[bytes] = NOT_COMMENT) -> bytes | None:
        """Skips to the next line that matches `start` and returns it, or None at the end."""
        skipped = 0
        while skipped <= limits.COMMENT_BYTES:
            found = start.search(self._block, self._at)
            end = found.start() if found else len(self._block)
            self.number += _count_lines(self._block[self._at : end])
            skipped, self._at = skipped + end - self._at, end
            if line := LINE.match(self._block, self._at):
                return line[1]
            self._block, self._at = next(self._blocks, b""), 0
            if not self._block:
                return None
        raise Refusal(f"over {limits.COMMENT_BYTES:,} bytes of comments and blanks", self.number)

    def advance(self) -> None:
        line = LINE.match(self._block, self._at)
        assert line is not None
        self._at = line.end()
        self.number += 1

    def sample(self) -> bytes:
        """Returns up to 64 KiB of the text ahead, without consuming it."""
        return self._block[self._at : self._at + (1 << 16)]

    def rest(self) -> Iterator[bytes]:
        """Yields the remaining text, in blocks of whole lines."""
        yield self._block[self._at :]
        yield from self._blocks


def _count_lines(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def _blocks(content: Content, longest: int) -> Iterator[bytes]:
    unfinished = bytearray()
    for piece in _utf8(content):
        # A closing CR is held back: its LF may open the next piece.
        end = max(newline := piece.rfind(b"\n"), piece.rfind(b"\r", newline + 1, -1)) + 1
        if end:
            yield b"".join((unfinished, memoryview(piece)[:end]))
            unfinished.clear()
        unfinished += piece[end:]
        if len(unfinished) > longest:
            raise Refusal(f"a line is longer than the limit of {longest:,} bytes")
    if unfinished := unfinished.removesuffix(b"\x1a"):  # DOS's end of file
        yield bytes(unfinished + b"\n")


def _utf8(content: Content) -> Iterator[bytes]:
    encoding = content.wide_encoding
    if content.head.startswith(codecs.BOM_UTF8):
        content.stream.read(len(codecs.BOM_UTF8))
    pieces = iter(lambda: content.stream.read(BLOCK_BYTES), b"")
    return (text.encode() for text in codecs.iterdecode(pieces, encoding)) if encoding else pieces
