"""The matrix readers. A file is recognised by its content, and is read exactly or refused.

`content` removes compression and archives, and `market`, `edges`, `smtx`, `npz` and `matlab` each
read one format. `lines` and `table` scan text into columns, and `assembly` builds CSR."""

import os
from collections.abc import Callable
from pathlib import Path

from scipy.sparse import csr_array

from . import edges, harwell_boeing, market, matlab, npz, smtx
from .content import Content, open_content
from .errors import NotAMatrix

FORMATS = (npz, market, harwell_boeing, smtx, matlab)
# If no reader recognises a file, its suffix picks the one that can best explain the fault.
BY_SUFFIX = {"mtx": market.read, "npz": npz.read, "smtx": smtx.read}


def read_matrix(path: str | os.PathLike[str]) -> csr_array:
    """Reads a sparse matrix from a file, whose format is told by its content.

    The formats are Matrix Market, SuiteSparse's ``.tar.gz`` and ``.mat``, SciPy's ``.npz`` (never
    unpickled), DLMC's ``.smtx``, and edge lists as text or CSV. Any may be compressed with gzip,
    bzip2 or xz.

    Returns a ``scipy.sparse.csr_array`` with sorted columns and repeated entries summed. Values
    from text are float64, int64 or complex128; binary files keep their type.

    Raises ``ValueError``, with the file, the line and the cause, if the file is broken or
    ambiguous or would not fit into memory, and ``OSError`` if it cannot be opened.
    """
    with open_content(Path(path)) as content:
        return _reader(content)(content)


def why_not_a_matrix(path: Path) -> str | None:
    """Says why a quick look finds no matrix, or returns None if it finds one, even a broken one."""
    try:
        with open_content(path) as content:
            reader = _reader(content)
            if reader in _FIRST_STEPS:
                _FIRST_STEPS[reader](content)
    except NotAMatrix as refusal:
        return refusal.cause
    except ValueError:
        pass  # for read_matrix to report
    return None


# What these readers do before they know whether the file holds a matrix at all.
_FIRST_STEPS: dict[object, Callable[[Content], object]] = {
    npz.read: npz.open_members,
    matlab.read: matlab.quick_check,
    harwell_boeing.read: harwell_boeing.read,
    edges.read: edges.read_header,
}


def _reader(content: Content) -> Callable[[Content], csr_array]:
    otherwise = BY_SUFFIX.get(content.suffix, edges.read)  # edge lists have no signature
    return next((format.read for format in FORMATS if format.recognises(content)), otherwise)
