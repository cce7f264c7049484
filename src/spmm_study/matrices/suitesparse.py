"""Matrices of the SuiteSparse collection, downloaded once into a cache."""

import gzip
import http.client
import os
import re
import shutil
import urllib.error
import zlib
from pathlib import Path
from urllib.request import urlopen

from spmm_cy.files import replacing

PREFIX = "suitesparse:"
TIMEOUT_SECONDS = 60


def check_id(id: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*/\w[\w.+-]*", id, re.ASCII):
        raise ValueError(f"{PREFIX}{id} must have the form {PREFIX}Group/Name, as HB/bcsstk13 has")
    return id


def cache_path(id: str, cache_dir: str | os.PathLike[str]) -> Path:
    return Path(cache_dir) / f"{check_id(id)}.tar.gz"


def fetch(id: str, base_url: str, cache_dir: str | os.PathLike[str]) -> Path:
    """Downloads Group/Name unless it is cached. Only an intact archive enters the cache."""
    path = cache_path(id, cache_dir)
    if path.is_file():
        return path
    if not base_url.startswith(("https://", "http://", "file://")):
        raise ValueError(f"SuiteSparse's base address must be an https:// URL, not {base_url!r}")
    url = f"{base_url.rstrip('/')}/{id}.tar.gz"
    try:
        with replacing(path) as draft:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, draft.open("wb") as file:
                shutil.copyfileobj(response, file)
            _verify(draft)
    except (OSError, EOFError, http.client.HTTPException, zlib.error) as error:
        raise OSError(
            f"{PREFIX}{id} could not be downloaded from {url}: {_explain(error)}. "
            f"Or fetch it elsewhere and put it at {path}"
        ) from error
    return path


def _verify(path: Path) -> None:
    """Checks gzip's own length and checksum, since not every server states a length."""
    with gzip.open(path) as archive:
        if not archive.read(1):
            raise EOFError
        while archive.read(1 << 20):
            pass


def _explain(error: Exception) -> str:
    match error:
        case urllib.error.HTTPError(code=404):
            return "there is no such matrix (404). Check the group and the name, and their case"
        case EOFError() | http.client.IncompleteRead() | ConnectionResetError():
            return "the download was cut off. Run the same command again"
        case gzip.BadGzipFile() | zlib.error():
            return "what came is not an intact .tar.gz. Check the base address, and any proxy"
    return f"{getattr(error, 'reason', error)}. Check the network and the base address"
