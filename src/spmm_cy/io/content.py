"""Finds the matrix's bytes in a file that may be compressed or an archive.

Everything is read as a stream: no path that an archive names is ever written to.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeVar

from . import limits
from .errors import NotAMatrix, Refusal

HEAD_BYTES = 4096
LAYERS = 4  # of nesting: enough for a gzipped matrix in a .tar.gz that was compressed again

DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
WIDE_ENCODINGS = {  # by their byte-order marks; UTF-32's begins like UTF-16's
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
MATRIX_SUFFIXES = r"mtx|mm|smtx|npz|mat|edges|edgelist|el|rb|hb|[rpci][sur]a"
TABLE_SUFFIXES = r"csv|tsv|txt"
PACKED_SUFFIXES = r"gz|bz2|xz|tar|tgz|zip"

# What the standard library raises on damaged data.
DAMAGE = (
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)

Member = TypeVar("Member")


@dataclass
class Content:
    name: str  # for messages: the file, and the member if it is an archive
    suffix: str  # in lower case, without the dot and any ".gz"
    stream: Any  # binary and seekable
    max_bytes: int  # an upper bound on the stream's length

    @cached_property
    def head(self) -> bytes:
        head: bytes = self.stream.read(HEAD_BYTES)
        self.stream.seek(0)
        return head

    @cached_property
    def wide_encoding(self) -> str | None:
        return next((e for marks, e in WIDE_ENCODINGS.items() if self.head.startswith(marks)), None)

    @cached_property
    def text_head(self) -> bytes:
        """The head as UTF-8, without a byte-order mark."""
        if self.wide_encoding:
            return self.head.decode(self.wide_encoding, "ignore").encode()
        return self.head.removeprefix(codecs.BOM_UTF8)

    def read_whole(self) -> bytearray:
        whole = bytearray()
        while block := self.stream.read(16 * limits.MIB):
            whole += block
            limits.check_memory(2 * len(whole), "this file")
        return whole


@contextmanager
def open_content(path: Path) -> Iterator[Content]:
    """Opens and unwraps a file. Errors while it is open become ValueErrors that name the file."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        kind = "folder" if stat.S_ISDIR(status.st_mode) else "pipe or device"
        raise ValueError(f"{path}: this is a {kind}, and a matrix is read from a file")
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        content = Content(str(path), _suffix(path.name), file, status.st_size)
        max_bytes = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * status.st_size)
        try:
            for _ in range(LAYERS + 1):
                inner = _unwrap(content, max_bytes)
                if inner is None:
                    break
                content = inner
                stack.enter_context(content.stream)
            else:
                raise Refusal(f"it is packed more than {LAYERS} times over; unpack it first")
            yield content
        except Refusal as refusal:
            refusal.file = content.name
            raise
        except MemoryError:
            raise ValueError(f"{content.name}: there is not enough memory to read it") from None
        except DAMAGE as error:
            raise ValueError(f"{content.name}: it is damaged or cut off ({error})") from error


def stem(name: str) -> str:
    """Strips the suffixes that name a format: web.v2.mtx.gz becomes web.v2."""
    suffixes = rf"(\.({MATRIX_SUFFIXES}|{TABLE_SUFFIXES}))?(\.({PACKED_SUFFIXES}))*$"
    return re.sub(suffixes, "", name, count=1, flags=re.IGNORECASE) or name


def _suffix(name: str) -> str:
    return name.removeprefix(stem(name)).lower().lstrip(".").partition(".")[0]


def _unwrap(content: Content, max_bytes: int) -> Content | None:
    for signature, decompress in DECOMPRESSORS.items():
        if re.match(signature, content.head):
            stream = _Bounded(decompress(content.stream), max_bytes)
            return Content(content.name, content.suffix, stream, max_bytes)
    if content.head[257:262] == b"ustar" and b"\0" in content.head[:257]:
        return _tar_member(content)
    if content.head.startswith(b"PK\x03\x04"):
        return _zip_member(content, max_bytes)
    return None


def _tar_member(content: Content) -> Content:
    archive = tarfile.TarFile(fileobj=content.stream)

    def files() -> Iterator[tuple[str, tarfile.TarInfo]]:
        for count, member in enumerate(archive):
            if count == limits.ARCHIVE_MEMBERS:
                raise Refusal(f"the archive has more than {count:,} members; unpack it first")
            _check_claim(member.name, member.size, content.max_bytes)
            if member.isfile() and not member.issparse():
                yield member.name, member

    name, member = _choose(files(), content)
    file = archive.extractfile(member)
    assert file is not None
    stream = _Bounded(file, member.size, container=content.stream)
    return Content(f"{content.name} (member {name!r})", _suffix(name), stream, member.size)


def _zip_member(content: Content, max_bytes: int) -> Content | None:
    archive = zipfile.ZipFile(content.stream)
    if any(name.endswith(".npy") for name in archive.namelist()):
        return None  # an .npz
    name, member = _choose(((member.filename, member) for member in archive.infolist()), content)
    _check_claim(name, member.file_size, max_bytes)
    stream = _Bounded(archive.open(member), member.file_size)
    return Content(f"{content.name} (member {name!r})", _suffix(name), stream, member.file_size)


def _choose(members: Iterable[tuple[str, Member]], archive: Content) -> tuple[str, Member]:
    """Picks SuiteSparse's name/name.mtx, or else the archive's only matrix."""
    own_name = stem(Path(archive.name).name)
    matrices, tables = [], []
    for name, member in members:
        path = PurePosixPath(name)
        if path.name.startswith("."):  # such as the ._name.mtx that macOS adds
            continue
        if re.fullmatch(MATRIX_SUFFIXES, _suffix(path.name)):
            if stem(path.name) == path.parent.name:
                return name, member
            matrices.append((name, member))
        elif re.fullmatch(TABLE_SUFFIXES, _suffix(path.name)):
            tables.append((name, member))
    found = matrices or tables
    found = [(n, m) for n, m in found if stem(PurePosixPath(n).name) == own_name] or found
    if len(found) == 1:
        return found[0]
    if not matrices:
        raise NotAMatrix("the archive holds no file that is named like a matrix")
    names = ", ".join(repr(name) for name, _ in found[:3])
    raise Refusal(f"the archive holds {len(found)} matrices ({names}); unpack it and name one")


def _check_claim(name: str, size: int, max_bytes: int) -> None:
    if not 0 <= size <= max_bytes:
        raise Refusal(
            f"member {name!r} claims {size:,} bytes, over the limit of {max_bytes:,} "
            "for an archive of this size"
        )


class _Bounded(io.BufferedIOBase):
    """A size-limited stream. At its end it drains its container, so that the checksum is
    checked."""

    def __init__(self, inner: IO[bytes], max_bytes: int, container: IO[bytes] | None = None):
        self._inner, self._max_bytes, self._container = inner, max_bytes, container

    def read(self, size: int | None = -1, /) -> bytes:
        room = self._max_bytes - self.tell() + 1
        data = self._inner.read(room if size is None or size < 0 else min(size, room))
        self._check(self.tell())
        if size != 0 and not data:
            while self._container and self._container.read(limits.MIB):
                pass
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            while self.read(limits.MIB):
                pass
        target = offset if whence == io.SEEK_SET else self.tell() + offset
        self._check(target)
        return self._inner.seek(max(target, 0))

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._inner.tell()

    def close(self) -> None:
        self._inner.close()

    def _check(self, position: int) -> None:
        if position > self._max_bytes:
            raise Refusal(
                f"it unpacks to more than {self._max_bytes:,} bytes, the limit for a file of this "
                "size. If that is right, unpack it first"
            )
